"""The words of a question become typed lexemes."""
