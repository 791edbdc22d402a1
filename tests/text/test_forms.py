"""Check boxes, grids and unfilled fields."""

import pytest

from mercury.text.segmentation.tokens import tokenize
from mercury.text.structure import forms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Result: [x] Normal  [ ] Abnormal", {"normal": "SELECTED", "abnormal": "UNSELECTED"}),
        ("Result: Normal ( ) Abnormal (X)", {"normal": "UNSELECTED", "abnormal": "SELECTED"}),
        ("☐ Spikes\n☒ Slowing", {"spikes": "UNSELECTED", "slowing": "SELECTED"}),
        ("Spikes ☐\nSlowing ☑", {"spikes": "UNSELECTED", "slowing": "SELECTED"}),
        ("○ Spikes  ● Slowing", {"spikes": "UNSELECTED", "slowing": "SELECTED"}),
        ("● Spikes\n● Slowing", {"spikes": "UNMARKED"}),
        ("___ Spikes  _X_ Slowing", {"spikes": "UNSELECTED", "slowing": "SELECTED"}),
        ("Spikes? [ ] yes [x] no\nSlowing? [x] yes [ ] no", {"spikes": "DENIED", "slowing": "AFFIRMED"}),
        ("Spikes: Yes [ ] No [x]", {"spikes": "DENIED"}),
        ("Spikes: [ ] yes [ ] no", {"spikes": "UNFILLED"}),
        ("Spikes [ ] Y [x] N    Slowing [x] Y [ ] N", {"spikes": "DENIED", "slowing": "AFFIRMED"}),
        ("          Absent  Present\nSpikes     [x]     [ ]\nSlowing    [ ]     [x]", {"spikes": "DENIED", "slowing": "AFFIRMED"}),
        ("          Present  Absent\nSpikes                X\nSlowing      X", {"spikes": "DENIED", "slowing": "AFFIRMED"}),
        ("Finding | Present | Absent\nSpikes |  | X\nSlowing | X | ", {"spikes": "DENIED", "slowing": "AFFIRMED"}),
        ("Finding\tYes\tNo\nSpikes\t\tX", {"spikes": "DENIED"}),
        ("Spikes: ***\nName: *****", {"spikes": "UNFILLED", "name": "UNMARKED"}),
        ('Findings: {EEG:12::"none","spikes"}', {"spikes": "UNFILLED", "findings": "UNMARKED"}),
        ("Spikes (left) and slowing x 2.", {"spikes": "UNMARKED", "slowing": "UNMARKED"}),
    ],
)  # fmt: skip
def test_marks(text, expected):
    tokens = tokenize([text])
    marks = forms.find_form_marks(tokens)
    assert {word: marks[tokens.words.index(word)] for word in expected} == {
        word: getattr(forms, name) for word, name in expected.items()
    }
