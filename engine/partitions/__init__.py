"""Labels and what is computed from them alone."""
