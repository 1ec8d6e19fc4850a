"""Why the gate stops. Add a new cause to `causes.py`, and to the table in docs/safety.md."""
