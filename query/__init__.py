"""A question in English becomes criteria."""
