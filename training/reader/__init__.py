"""Training of the report reader: `make reader`."""
