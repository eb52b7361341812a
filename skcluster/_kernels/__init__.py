"""Kernel values, and feature maps that stand in for them."""
