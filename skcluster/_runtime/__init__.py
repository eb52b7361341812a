"""Compilation, vector registers, threads, progress bars and memory."""
