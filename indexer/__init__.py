"""Source files become reports, and reports the index on disk; and the index is read back."""
