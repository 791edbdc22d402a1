"""spaCy DocBin files: labels in span groups, or on entities as Mercury and negspaCy set them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mercury.errors import MercuryError
from mercury.negation.research.examples import Example
from mercury.negation.research.formats.rows import convert_row_to_example
from mercury.tables.errors import UnreadableInputError, translate_os_errors, translate_parse_errors
from mercury.text.tags import ASSERTIONS

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

_NEGATION_EXTENSIONS = ("negated", "negex", "is_negated")


def read_docbin(path: Path) -> Iterator[Example]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    with translate_os_errors(path):
        data = path.read_bytes()
    with translate_parse_errors(path, "a spaCy DocBin"):
        docs = list(DocBin(store_user_data=True).from_bytes(data).get_docs(Vocab()))
    for number, doc in enumerate(docs, 1):
        try:
            yield convert_row_to_example(_convert_doc(doc), f"{path.name}:{number}")
        except MercuryError as error:
            raise UnreadableInputError(f"{path}, document {number}", str(error)) from None


def _convert_doc(doc: Doc) -> dict[str, Any]:
    row = {"text": doc.text, "report_id": doc.user_data.get("report_id")}
    if "scopes" in doc.spans:
        scopes = [
            _get_offsets(span) | _parse_scope_label(span.label_) for span in doc.spans["scopes"]
        ]
        return row | {
            "scopes": scopes,
            "cues": [_get_offsets(c) for c in doc.spans.get("cues", [])],
        }
    # An extension is stored as ("._.", name, start, end, ...), and only once it has been set.
    extensions = {key[1:4]: value for key, value in doc.user_data.items() if isinstance(key, tuple)}
    entities = doc.ents or doc.spans.get("concepts", [])
    return row | {
        "mentions": [
            _get_offsets(span) | _get_entity_assertion(span, extensions) for span in entities
        ]
    }


def _get_offsets(span: Span) -> dict[str, Any]:
    return {"start": span.start_char, "end": span.end_char}


def _parse_scope_label(label: str) -> dict[str, Any]:
    """Parse a label such as "family absent" or "historical"."""
    words = label.lower().split()
    if not words or not set(words) <= {*ASSERTIONS, "historical"}:
        raise MercuryError(f"label each scope with {', '.join(ASSERTIONS)} or historical")
    certainty = next((word for word in words if word in ASSERTIONS[:4]), "present")
    assertion = "family" if "family" in words else certainty
    return {"assertion": assertion, "certainty": certainty, "historical": "historical" in words}


def _get_entity_assertion(entity: Span, extensions: dict[Any, Any]) -> dict[str, Any]:
    def get_extension(name: str) -> Any:
        return extensions.get((name, entity.start_char, entity.end_char))

    if get_extension("assertion"):
        return {
            name: get_extension(name)
            for name in ("assertion", "certainty", "historical")
            if get_extension(name)
        }
    if entity.label_.lower() in ASSERTIONS:
        return {"assertion": entity.label_}
    return {"negated": any(map(get_extension, _NEGATION_EXTENSIONS))}
