"""The power analysis as an experiment."""
