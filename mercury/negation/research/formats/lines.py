"""The formats with one example a line: JSON Lines and inline markup."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from mercury.errors import MercuryError
from mercury.negation.research.examples import Example
from mercury.negation.research.formats.rows import convert_row_to_example
from mercury.negation.research.markup import parse_markup
from mercury.tables import read_lines
from mercury.tables.errors import UnreadableInputError


def read_json_lines(path: Path) -> Iterator[Example]:
    expected_format = "one JSON object with text and either scopes, or start, end and assertion"
    return _parse_lines(
        path,
        lambda line, location: convert_row_to_example(json.loads(line), location),
        expected_format,
    )


def read_markup(path: Path) -> list[Example]:
    question = path.name.startswith("question")
    examples = list(
        _parse_lines(path, lambda line, location: parse_markup(line, location, question), "markup")
    )
    if examples and not any(any(example.labels) for example in examples):
        reason = (
            "nothing in it is marked, as in [no {no} spikes]; see docs/methods.md for the formats"
        )
        raise UnreadableInputError(path, reason)
    return examples


def read_texts(path: Path) -> list[str]:
    """Unlabelled text: the `text` of each row."""
    expected_format = "one JSON object with text"
    return list(
        _parse_lines(path, lambda line, _: json.loads(line)["text"].strip(), expected_format)
    )


def _parse_lines[Parsed](
    path: Path, parse: Callable[[str, str], Parsed], expected_format: str
) -> Iterator[Parsed]:
    for line_number, line in read_lines(path):
        if line.startswith("#"):
            continue
        try:
            yield parse(line, f"{path.name}:{line_number}")
        except MercuryError as error:
            raise UnreadableInputError(f"{path}, line {line_number}", str(error)) from None
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise UnreadableInputError(
                f"{path}, line {line_number}", f"expected {expected_format}"
            ) from None
