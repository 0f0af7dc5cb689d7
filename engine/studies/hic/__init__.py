"""The Hi-C experiment."""
