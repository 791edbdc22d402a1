"""Tokens, sentences, clauses and section headers."""
