"""Loops of the file readers."""
