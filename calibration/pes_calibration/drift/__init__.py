"""The camera monitor: whether each camera still shows what a policy or a dataset saw."""
