"""robosuite tasks, scripted experts and closed-loop evaluation."""
