"""The gate node's interfaces to the drivers of arms and grippers."""
