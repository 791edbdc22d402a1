"""Authentication, sessions and response headers."""
