"""Reading clinical text: tokens, sentences, sections, clauses, the lexicon and its concepts."""
