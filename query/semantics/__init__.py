"""A parse tree becomes criteria."""
