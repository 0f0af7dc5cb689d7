"""One folder for each question that a test answers."""
