"""Corrections: the operator takes the arm in a trial, and may hand it back."""
