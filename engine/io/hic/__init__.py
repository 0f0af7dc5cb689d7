"""Reading and writing Hi-C files."""
