"""ASE, GEE, VGAE and the alignment of their results."""
