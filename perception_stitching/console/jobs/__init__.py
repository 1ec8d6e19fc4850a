"""Long work that the console starts: public operations, each job in a process of its own."""
