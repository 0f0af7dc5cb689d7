"""The VGAE's training step."""
