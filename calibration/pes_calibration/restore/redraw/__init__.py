"""Redraws a camera's old view from the colour and depth of its new one."""
