"""BioScope XML (Vincze et al. 2008): nested scopes, each of which contains its cue."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from mercury.negation.research.examples import Example
from mercury.tables.errors import translate_os_errors, translate_parse_errors
from mercury.text.tags import ABSENT, CUE, POSSIBLE, PRESENT

_CERTAINTIES = {"negation": ABSENT, "speculation": POSSIBLE}


def read_bioscope(path: Path) -> Iterator[Example]:
    with translate_os_errors(path):
        data = path.read_bytes()
    with translate_parse_errors(path, "BioScope XML"):
        for number, document in enumerate(ElementTree.fromstring(data).iter("Document"), 1):
            for sentence in document.iter("sentence"):
                certainty_by_scope = {
                    c.attrib["ref"]: _CERTAINTIES[c.attrib["type"]] for c in sentence.iter("cue")
                }
                fragments = list(_iterate_labelled_text(sentence, PRESENT, certainty_by_scope))
                yield Example(
                    "".join(text for text, _ in fragments),
                    b"".join(bytes([label]) * len(text) for text, label in fragments),
                    f"{path.name}:{number}",
                )


def _iterate_labelled_text(
    element: Element, label: int, certainty_by_scope: dict[str, int]
) -> Iterator[tuple[str, int]]:
    """Text in any negation scope is absent, whatever scopes are nested in it."""
    if element.tag == "xcope" and label != ABSENT:
        label = certainty_by_scope.get(element.attrib["id"], label)
    elif element.tag == "cue" and certainty_by_scope[element.attrib["ref"]] == label:
        label |= CUE
    yield element.text or "", label
    for child in element:
        yield from _iterate_labelled_text(child, label, certainty_by_scope)
        yield child.tail or "", label
