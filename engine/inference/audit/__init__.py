"""Margins, and the audit of an objective."""
