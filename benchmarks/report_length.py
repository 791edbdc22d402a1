"""Annotation time and memory as reports grow longer: python -m benchmarks.report_length

Each row annotates the same text, cut into reports of 1, 3 or 10 times the usual length.
"""

import time
import tracemalloc
from collections.abc import Iterator
from itertools import batched

from benchmarks.harness import DATA, print_table, read_records
from mercury.negation.methods import SHIPPED, annotate, load_tagger, read_model
from mercury.text.lexicon.concepts import load_builtin_lexicon


def iter_rows() -> Iterator[list[str]]:
    texts = [record["text"] for record in read_records(DATA / "eeg-hospital/reports.jsonl")][:240]
    tagger, lexicon = load_tagger(read_model(SHIPPED)), load_builtin_lexicon()
    word_count = sum(len(text.split()) for text in texts)
    annotate(texts[:10], tagger, lexicon)
    for factor in (1, 3, 10):
        reports = ["\n\n".join(group) for group in batched(texts, factor, strict=True)]
        start = time.process_time()
        annotate(reports, tagger, lexicon)
        seconds = time.process_time() - start
        tracemalloc.start()
        annotate(reports, tagger, lexicon)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"{factor}x", f"{word_count / seconds:,.0f}", f"{peak_bytes / word_count:,.0f}"]


if __name__ == "__main__":
    print_table(["Report length", "Words a CPU second", "Peak bytes a word"], iter_rows())
