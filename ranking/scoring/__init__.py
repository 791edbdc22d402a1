"""BM25F scores and the order of patients."""
