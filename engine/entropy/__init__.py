"""Structural entropy (Li and Pan 2016): evaluating it and minimising it."""
