"""Route handlers: each parses a request, calls the service and formats the response."""
