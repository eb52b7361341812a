"""Where the rows of a fit are. Each module holds one `Source`."""
