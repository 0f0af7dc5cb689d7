"""The clique experiments."""
