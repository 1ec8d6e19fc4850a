"""From camera and robot messages to observations, for live nodes and bags alike."""
