"""Teleoperation: from a gamepad, SpaceMouse or keyboard to proposals for the gate."""
