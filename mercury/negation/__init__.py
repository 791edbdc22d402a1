"""Negation and assertion taggers, their training and their scoring."""
