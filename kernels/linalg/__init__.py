"""Loops of the eigensolvers."""
