"""From mentions to findings: attributes, measurements and the report's summary."""
