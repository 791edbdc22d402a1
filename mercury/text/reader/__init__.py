"""The report reader: a network that finds provenance, findings and their modifiers."""
