"""How small a dense group an embedding would notice in a given graph."""
