"""Lexemes become phrases, and phrases a parse tree."""
