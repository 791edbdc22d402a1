"""Snapshots of an index, and the selection of mentions from its segments."""
