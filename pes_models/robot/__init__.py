"""What a robot and a policy exchange: poses, actions, observations and their preprocessing."""
