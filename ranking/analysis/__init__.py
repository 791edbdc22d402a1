"""Study variables of a cohort, their corrections, and comparisons between groups."""
