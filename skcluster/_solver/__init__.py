"""Seeding, the Lloyd loop and restarts, each written once against `Space`."""
