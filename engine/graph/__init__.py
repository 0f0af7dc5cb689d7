"""The graph type, its adjacency operator, and datasets."""
