"""The experiments on whether entropy tracks labels."""
