"""The peers' whole indexing: python indexing_peers.py PEER NOTES TERMS FOLDER

Prints CPU seconds, start-up aside. It imports nothing of Mercury's, so that a peer can have an
environment of its own. Each finds the lexicon's terms, tags them, and writes a positional index
with the text stored.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Tagged = Iterator[tuple[str, str, str, str]]  # id, text, affirmed terms, negated terms


def tag_notes(nlp: Any, notes: Path, is_negated: Callable[[Any], bool]) -> Tagged:
    with notes.open(encoding="utf-8") as file:
        rows = ((row["text"], row["report_id"]) for row in map(json.loads, file))
        for doc, report_id in nlp.pipe(rows, as_tuples=True):
            terms_by_polarity: tuple[list[str], list[str]] = [], []
            for entity in doc.ents:
                terms_by_polarity[is_negated(entity)].append(entity.text)
            yield (
                report_id,
                doc.text,
                " ".join(terms_by_polarity[False]),
                " ".join(terms_by_polarity[True]),
            )


def create_negspacy_indexer(terms: list[str], directory: str) -> Callable[[Path], None]:
    import negspacy.negation  # noqa: F401 - registers the component
    import spacy
    import tantivy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    ruler: Any = nlp.add_pipe("entity_ruler", config={"phrase_matcher_attr": "LOWER"})
    ruler.add_patterns([{"label": "TERM", "pattern": term} for term in terms])
    nlp.add_pipe("negex")
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    for field in ("text", "affirmed", "negated"):
        schema.add_text_field(field, stored=field == "text", tokenizer_name="en_stem")
    writer = tantivy.Index(schema.build(), directory).writer(num_threads=1)

    def index_notes(notes: Path) -> None:
        for report_id, text, affirmed, negated in tag_notes(
            nlp, notes, lambda entity: entity._.negex
        ):
            writer.add_document(
                tantivy.Document(id=report_id, text=text, affirmed=affirmed, negated=negated)
            )
        writer.commit()

    return index_notes


def create_medspacy_indexer(terms: list[str], directory: str) -> Callable[[Path], None]:
    import medspacy
    from loguru import logger
    from medspacy.ner import TargetRule
    from whoosh import analysis, fields
    from whoosh.index import create_in

    logger.remove()  # its sentence splitter logs every token
    nlp = medspacy.load()
    nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, "TERM") for term in terms])
    stemmed = {
        field: fields.TEXT(analysis.StemmingAnalyzer(), stored=field == "text")
        for field in ("text", "affirmed", "negated")
    }
    writer = create_in(directory, fields.Schema(id=fields.ID(stored=True), **stemmed)).writer()

    def index_notes(notes: Path) -> None:
        for report_id, text, affirmed, negated in tag_notes(
            nlp, notes, lambda entity: entity._.is_negated
        ):
            writer.add_document(id=report_id, text=text, affirmed=affirmed, negated=negated)
        writer.commit()

    return index_notes


if __name__ == "__main__":
    peer, notes, terms, output_directory = sys.argv[1:]
    prepare = {"negspacy": create_negspacy_indexer, "medspacy": create_medspacy_indexer}[peer]
    job = prepare(json.loads(Path(terms).read_text("utf-8")), output_directory)
    start = time.process_time()
    job(Path(notes))
    print(time.process_time() - start)
