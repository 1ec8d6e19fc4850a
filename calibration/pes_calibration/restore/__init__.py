"""View restoration: find where a camera went, and redraw its old view from its new one."""
