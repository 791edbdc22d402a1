"""The maximal <L, W> patterns of Teiresias (Rigoutsos & Floratos 1998; Rokach, 3.3.2).

A pattern is words and one-word wildcards. Any L consecutive words span at most W positions, and
the pattern occurs in at least K sequences. Only patterns that contain the target are useful, so
all are grown outward from it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mercury.negation.research.per_mention.contexts import Words
from mercury.negation.research.per_mention.patterns import Step


def mine_teiresias_steps(
    sides: Sequence[Words], literals: int, window: int, support: int
) -> Iterator[tuple[Step, ...]]:
    """`literals`, `window` and `support` are L, W and K. n wildcards become a gap of 0 to n."""
    # Each item: the positions of a pattern's words (target first), and its supporting sequences.
    pending: list[tuple[tuple[int, ...], list[Words]]] = [((-1,), list(sides))]
    while pending:
        positions, supporting = pending.pop()
        limit = positions[max(len(positions) - literals + 1, 0)] + window
        extensions: dict[tuple[int, str], list[Words]] = defaultdict(list)
        for words in supporting:
            for position in range(positions[-1] + 1, min(limit, len(words))):
                extensions[position, words[position]].append(words)
        pending += [
            ((*positions, position), matching)
            for (position, _), matching in extensions.items()
            if len(matching) >= support
            and not _has_redundant_wildcard((*positions, position), matching)
        ]
        if len(positions) >= literals and all(
            len(matching) < len(supporting) for matching in extensions.values()
        ):
            yield tuple(
                Step(0, position - previous - 1, supporting[0][position])
                for previous, position in pairwise(positions)
            )


def _has_redundant_wildcard(positions: tuple[int, ...], supporting: Sequence[Words]) -> bool:
    """Then neither this pattern nor any longer one is maximal."""
    return any(
        all(words[position] == supporting[0][position] for words in supporting)
        for position in set(range(positions[-1])).difference(positions)
    )
