"""The `graphsweep` commands: thin layers over the public functions."""
