"""Puts a bag's topics on one clock, whatever their stamps do."""
