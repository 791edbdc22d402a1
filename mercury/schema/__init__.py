"""Attributes and measurements: data tables, and the types over them."""
