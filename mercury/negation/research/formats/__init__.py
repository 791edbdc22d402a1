"""One reader per format of labelled text."""
