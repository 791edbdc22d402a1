"""What users make, kept in one SQLite file: searches, cohorts, reviews and the audit log."""
