"""Short-lived nodes by which a `pes` command joins a running graph."""
