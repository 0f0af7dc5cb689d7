"""The graph type, conversion from other libraries, and datasets."""
