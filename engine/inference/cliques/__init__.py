"""Finding dense groups in one graph."""
