"""The rules by which the arm may move, on plain values and with no clock of their own."""
