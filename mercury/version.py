"""The release, for the package, its indexes and its exports."""

VERSION = "0.1.0"
