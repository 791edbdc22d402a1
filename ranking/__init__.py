"""The searcher: criteria and an index give a ranked cohort, its counts, evidence and tables."""
