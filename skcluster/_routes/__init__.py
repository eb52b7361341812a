"""The ways from a kernel to a space, and from a partition back to a stored model."""
