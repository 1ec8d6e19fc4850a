"""Runs a stored policy at the control rate, in ONNX Runtime or PyTorch."""
