"""Batches of questions, their measures, and comparisons between runs."""
