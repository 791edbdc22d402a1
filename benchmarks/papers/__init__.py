"""The tables of the two papers, each by one command; docs/methods.md has the results."""
