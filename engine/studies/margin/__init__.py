"""The margin experiments."""
