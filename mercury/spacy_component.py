"""`nlp.add_pipe("mercury")`: sections, concepts and assertions on spaCy's own tokens."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from mercury.negation.methods import SHIPPED, annotate, load_tagger, read_model
from mercury.text.lexicon.concepts import load_extended_lexicon
from mercury.text.serialization import describe_span, describe_text

_SPAN_EXTENSIONS = ("assertion", "certainty", "historical", "section", "cue")
_CONCEPT_EXTENSIONS = ("concept", "attributes", "value", "measurements")


class Annotator:
    """Fills `doc.spans` (concepts and sections) and `doc._.findings`, and describes `doc.ents`."""

    def __init__(self, negation: str, lexicons: list[str]) -> None:
        self._tagger = load_tagger(read_model(negation))
        self._lexicon = load_extended_lexicon([Path(path) for path in lexicons])
        for name in (*_SPAN_EXTENSIONS, *_CONCEPT_EXTENSIONS):
            if not Span.has_extension(name):
                Span.set_extension(name, default=None)
        if not Doc.has_extension("findings"):
            Doc.set_extension("findings", default=None)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        remaining = iter(docs)
        while batch := list(islice(remaining, batch_size)):
            annotations = annotate([doc.text for doc in batch], self._tagger, self._lexicon)
            for text_index, doc in enumerate(batch):
                description = describe_text(annotations, text_index)
                doc.spans["sections"] = [
                    _create_span(doc, s, s["section"]) for s in description["sections"]
                ]
                doc.spans["concepts"] = _create_concept_spans(doc, description["concepts"])
                doc._.findings = description["findings"]
                for entity in doc.ents:
                    tokens = annotations.batch.tokens.find_overlapping(
                        text_index, entity.start_char, entity.end_char
                    )
                    _set_extensions(entity, describe_span(annotations.batch, tokens))
                yield doc


def _create_span(doc: Doc, offsets: dict[str, Any], label: str = "") -> Span:
    """spaCy's tokens may be wider than Mercury's: it keeps "spikes;no" whole."""
    span = doc.char_span(offsets["start"], offsets["end"], label, alignment_mode="expand")
    assert span is not None
    return span


def _create_concept_spans(doc: Doc, concepts: list[dict[str, Any]]) -> list[Span]:
    """spaCy stores extensions per token range, so concepts with the same range merge attributes."""
    spans: dict[tuple[int, int], Span] = {}
    for concept in concepts:
        span = _create_span(doc, concept, concept["concept"])
        first_span = spans.setdefault((span.start, span.end), span)
        if first_span is span:
            _set_extensions(span, concept)
        elif first_span.label == span.label:
            first_span._.attributes = list(
                dict.fromkeys(first_span._.attributes + concept["attributes"])
            )
    return list(spans.values())


def _set_extensions(span: Span, description: dict[str, Any]) -> None:
    """Store only plain values, so that the Doc stays serializable."""
    cue = (
        description["cue"]
        and span.doc.text[description["cue"]["start"] : description["cue"]["end"]]
    )
    for name, value in (description | {"cue": cue}).items():
        if name in _SPAN_EXTENSIONS or name in _CONCEPT_EXTENSIONS:
            span._.set(name, value)


@Language.factory("mercury", default_config={"negation": SHIPPED, "lexicons": []})
def make_annotator(nlp: Language, name: str, negation: str, lexicons: list[str]) -> Annotator:
    return Annotator(negation, lexicons)
