"""What the nodes are built from: base classes, subscriptions, messages and QoS."""
