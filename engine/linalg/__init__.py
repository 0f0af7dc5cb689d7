"""Eigensolvers and Procrustes alignment."""
