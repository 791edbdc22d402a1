"""Concepts, their hierarchy, and the matcher that finds their terms."""
