"""Kernel functions and their tiles, and three ways to cluster under one."""
