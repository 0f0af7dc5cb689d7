"""The adjacency operator."""
