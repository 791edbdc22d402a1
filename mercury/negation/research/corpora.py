"""Reads labelled text, in the format that each file's suffix names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mercury.errors import MercuryError
from mercury.negation.research.examples import Example
from mercury.negation.research.formats.bioscope import read_bioscope
from mercury.negation.research.formats.brat import read_brat
from mercury.negation.research.formats.docbin import read_docbin
from mercury.negation.research.formats.lines import read_json_lines, read_markup

_READERS = {
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json_lines,
    ".xml": read_bioscope,
    ".ann": read_brat,
    ".spacy": read_docbin,
}


def read_examples(paths: Sequence[Path]) -> list[Example]:
    """Read labelled files; a directory is searched recursively."""
    examples = [
        example
        for path in paths
        for file in _list_labelled_files(path)
        for example in _READERS.get(file.suffix.lower(), read_markup)(file)
        if example.text.strip()
    ]
    if not examples:
        raise MercuryError("no labelled text in those files; see docs/methods.md for the formats")
    return examples


def _list_labelled_files(path: Path) -> Iterator[Path]:
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        if file.suffix.lower() == ".txt" and file.with_suffix(".ann").exists():
            if file == path:
                yield file.with_suffix(".ann")  # brat's text alone would read as all present
        elif file == path or file.suffix.lower() in (*_READERS, ".txt"):
            yield file
