import random
import re
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.markup import parse_markup
from mercury.negation.research.per_mention.cascade import learn_stages
from mercury.negation.research.per_mention.contexts import Context, build_instances
from mercury.negation.research.per_mention.cue_words import learn_cue_words
from mercury.negation.research.per_mention.induction import create_tree, to_nodes
from mercury.negation.research.per_mention.lcs import find_common_steps
from mercury.negation.research.per_mention.patterns import (
    AFTER,
    BEFORE,
    Pattern,
    Step,
    match_patterns,
)
from mercury.negation.research.per_mention.selection import (
    compute_symmetric_uncertainty,
    select_features,
)
from mercury.negation.research.per_mention.teiresias import mine_teiresias_steps

PLAIN = [parse_markup(f"Some spikes, coma, tremor on day {day}.") for day in range(12)]


def reverse_words(text):
    return tuple(reversed(text.split()))


def test_other_mentions_become_their_type():
    example = parse_markup("She [no {denied} headache], but had sharp waves.")
    instances = build_instances([example], TrainingConfig())
    assert instances.contexts == [
        Context(("denied", "she"), (",", "but", "had", "<activity>", "."), ("headache",)),
        Context(("had", "but", ",", "<problem>", "denied", "she"), (".",), ("sharp", "waves")),
    ]
    assert instances.negated.tolist() == [True, False]


def test_lcs_on_the_papers_example():
    first = "the patient was therefore admitted to hospital and started on <drug> as treatments for"
    second = "the patient was ruled in <problem> and started <drug> for"
    pattern = Pattern(BEFORE, find_common_steps(reverse_words(first), reverse_words(second)))
    assert str(pattern) == "the patient was {3,4} and started {0,1} <drug> {0,2} for <TARGET>"
    assert str(pattern.round_gaps()) == (
        "the patient was {0,5} and started {0,2} <drug> {0,2} for <TARGET>"
    )


def test_teiresias_on_the_papers_example():
    sides = ["no further", "no history of", "no intraoperative or immediate", "no other"]
    sides += ["past medical history no other", "patient had no further episodes of"]
    actual = mine_teiresias_steps([*map(reverse_words, sides)], literals=2, window=5, support=2)
    assert {str(Pattern(BEFORE, steps)) for steps in actual} == {
        *("no other <TARGET>", "of <TARGET>", "no {0,1} <TARGET>", "no {0,3} <TARGET>")
    }


@pytest.mark.parametrize(("literals", "window", "support"), [(2, 3, 2), (3, 4, 2), (3, 7, 3)])
def test_teiresias_agrees_with_enumeration(literals, window, support):
    rng = random.Random(0)
    sides = [tuple(rng.choices("abc", k=6)) for _ in range(14)]
    supporting = {}
    for number, words in enumerate(sides):
        for size in range(literals - 1, 7):
            for selected in combinations(range(6), size):
                positions = (-1, *selected)
                if all(
                    b - a < window
                    for a, b in zip(positions, positions[literals - 1 :], strict=False)
                ):
                    supporting.setdefault(frozenset((p, words[p]) for p in selected), []).append(
                        number
                    )
    maximal = {
        pattern
        for pattern, matching in supporting.items()
        if len(matching) >= support
        and not any(pattern < p and matching == supporting[p] for p in supporting)
    }
    actual = [
        frozenset(
            zip(np.cumsum([s.max_gap + 1 for s in steps]) - 1, [s.word for s in steps], strict=True)
        )
        for steps in mine_teiresias_steps(sides, literals, window, support)
    ]
    assert len(actual) == len(maximal) > 5
    assert set(actual) == maximal


def test_matching_agrees_with_regular_expressions():
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdef", k=rng.randrange(64))) for _ in range(60)]
    gaps = [(0, 0), (0, 2), (1, 1), (0, 5), (5, 10), (20, 63), (0, 63)]
    patterns = [
        Pattern(AFTER, tuple(Step(*rng.choice(gaps), rng.choice("abc")) for _ in "123"))
        for _ in range(100)
    ]
    expressions = ["".join(f".{{{a},{b}}}{word}" for a, b, word in p.steps) for p in patterns]
    expected = [[bool(re.match(e, text)) for text in texts] for e in expressions]
    assert (
        match_patterns(patterns, [Context((), tuple(text)) for text in texts]).tolist() == expected
    )


def test_matching_does_not_backtrack():
    pattern = Pattern(AFTER, (*[Step(0, 63, "a")] * 30, Step(0, 63, "b")))
    assert not match_patterns([pattern], [Context((), ("a",) * 63)]).any()


def test_words_match_by_stem():
    assert match_patterns(
        [Pattern(BEFORE, (Step(0, 0, "denies"),))], [Context(("denied",), ())]
    ).all()


def test_symmetric_uncertainty_is_normalised_mutual_information():
    table = np.random.default_rng(0).random((5, 51)) < 0.3
    actual = compute_symmetric_uncertainty(np.packbits(table, axis=1), table.sum(axis=1), table[0])
    assert actual == pytest.approx([normalized_mutual_info_score(row, table[0]) for row in table])


def test_selection_drops_redundant_features():
    a, b = np.arange(100) < 30, np.arange(100) >= 80
    table = np.array([a, np.arange(100) < 20, np.arange(100) < 10, b, np.arange(100) % 2 == 0])
    assert select_features(table, a | b) == [0, 3]


def test_pruning_removes_a_split_that_explains_nothing():
    negated = np.arange(40) < 20
    noise = np.isin(np.arange(40), [0, 1, 2, 25, 26])
    table, negated[0] = np.array([negated, noise]).T, False
    patterns = [Pattern(BEFORE, (Step(0, 0, word),)) for word in ("no", "noise")]
    tree = create_tree(0).fit(table, negated)
    assert to_nodes(tree, patterns, prune=False).collect_patterns() == set(patterns)
    assert to_nodes(tree, patterns, prune=True).collect_patterns() == {patterns[0]}


def test_a_cue_word_must_explain_more_than_one_sentence():
    lines = ["[no No spikes].", "We saw [no no new coma].", "[no Tremor resolved].", "New coma."]
    lines += ["The [no stroke has resolved].", "[no Lacks spikes, coma, tremor, stroke]."]
    cues = learn_cue_words(build_instances([*map(parse_markup, lines), *PLAIN], TrainingConfig()))
    assert cues == {(BEFORE, "no"), (AFTER, "resolved")}


def test_the_cascade_starts_with_anchored_patterns(training_examples):
    instances = build_instances(training_examples, TrainingConfig())
    first, *later = learn_stages(instances, "lcs", TrainingConfig())
    assert len(later) == 2
    assert all(pattern.anchored for pattern in first.collect_patterns())
    assert "no <TARGET>" in map(str, first.collect_patterns())
