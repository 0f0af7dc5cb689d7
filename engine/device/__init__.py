"""Choosing a device, graphs and operators that live on one, and tensors in and out."""
