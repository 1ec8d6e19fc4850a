"""PIE-G: DrQ-v2 on a frozen pretrained trunk. The environments are in pes_sim.rl."""
