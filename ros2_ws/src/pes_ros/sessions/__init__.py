"""Recording, replaying and running trials, step by step and without rclpy.

A session is a generator. Its node resumes it after each message, and it yields whenever it has
to wait, so each reads from top to bottom like the procedure that it carries out.
"""
