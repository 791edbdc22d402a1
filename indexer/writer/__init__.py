"""Jobs that build and change an index."""
