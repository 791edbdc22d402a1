import pytest

from mercury import Criteria, Criterion, Group, MercuryError, Study
from mercury.query.criteria import MAX_GROUP_DEPTH


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"criteria": []}', "no criterion"),
        (
            '{"criteria": [{"any_of": [{"kind": "finding", "concept": "spike", "measurements": {"size": {}}}]}]}',
            "unknown measurement 'size'",
        ),
        (
            '{"criteria": [{"any_of": [{"kind": "finding", "concept": "spike", "scales": [{"at_least": "rare", "at_most": "severe"}]}]}]}',
            "not grades of one ordered scale",
        ),
        ('{"criteria": [{"any_of": [{"kind": "finding"}]}]}', "a concept or words"),
        (
            '{"criteria": [{"any_of": [{"kind": "study"}], "exlude": true}]}',
            "unknown field `exlude`",
        ),
        (
            '{"criteria": [{"any_of": [{"kind": "study"}], "relation": {"order": "after", "other": 0}}]}',
            "related in time",
        ),
    ],
)
def test_invalid_criteria_are_refused(text, message):
    with pytest.raises(MercuryError, match=message):
        Criteria.from_json(text)


def test_groups_nest_to_the_stated_depth():
    criteria = [Criterion([Study()])]
    for _ in range(MAX_GROUP_DEPTH):
        criteria = [Criterion([Group(criteria)])]
    assert Criteria.from_json(Criteria(criteria).to_json()).criteria == criteria
    with pytest.raises(MercuryError, match="nested over 8 deep"):
        Criteria.from_json(Criteria([Criterion([Group(criteria)])]).to_json())
