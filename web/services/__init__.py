"""The operations behind both the pages and the JSON API."""
