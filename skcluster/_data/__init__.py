"""Validation, distinct rows and sampling; rows in memory or in Dask blocks."""
