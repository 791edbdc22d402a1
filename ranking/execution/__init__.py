"""Evaluates criteria against the segments of an index."""
