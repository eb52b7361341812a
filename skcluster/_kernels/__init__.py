"""Kernel values and feature maps."""
