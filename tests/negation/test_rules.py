import pytest

from mercury.negation.research.markup import parse_markup
from mercury.negation.research.scoring import predict_items
from mercury.negation.rules import RuleTagger


@pytest.mark.parametrize(
    "line",
    [
        "There were [no {no} sharps or seizures] but frequent spikes.",
        "[no Spikes were {not seen}].",
        "There is no change in the slowing.",
        "Sent to [maybe {rule out} seizures].",
        "[no {No} [kin {family history} of epilepsy]].",
        "[no {Denies} tremor] because she sleeps.",
    ],
)
def test_triggers_and_their_scopes(line):
    expected, predicted = predict_items(RuleTagger(), [parse_markup(line)])
    assert predicted.tolist() == expected.tolist()
