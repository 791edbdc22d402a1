import pytest

from mercury.negation.methods import load_tagger, read_model
from mercury.query.parser import parse
from mercury.query.wording import describe
from mercury.text.lexicon.concepts import load_builtin_lexicon

COLUMNS = ["site", "reader", "weight_kg"]


@pytest.fixture(scope="session")
def parse_question():
    tagger, lexicon = load_tagger(read_model("bilstm")), load_builtin_lexicon()
    return lambda text, definitions=None: parse(text, tagger, lexicon, COLUMNS, definitions)


@pytest.fixture(scope="session")
def read_question(parse_question):
    """The reading of a question on one line: "+inclusion | -exclusion"."""

    def format_reading(text, definitions=None):
        criteria = parse_question(text, definitions)
        return " | ".join(
            "+-"[criterion.exclude] + describe(criteria, number)
            for number, criterion in enumerate(criteria.criteria)
        )

    return format_reading
