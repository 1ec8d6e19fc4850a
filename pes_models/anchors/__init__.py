"""Step 3 of the method: choose the moments against which every encoder describes its images."""
