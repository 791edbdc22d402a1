"""Reads FHIR R4 in JSON: single resources, Bundles and bulk NDJSON."""
