"""A tagged batch of texts: the input of each later step of annotation."""

from dataclasses import dataclass
from functools import cached_property

from mercury.arrays import Array, compute_owners
from mercury.text.lexicon.concepts import Lexicon
from mercury.text.segmentation.clauses import find_clauses
from mercury.text.segmentation.layout import SegmentedBatch
from mercury.text.segmentation.tokens import Tokens
from mercury.text.tags import CERTAINTY, CUE, FAMILY, HISTORICAL, MEANING


@dataclass
class TaggedBatch:
    layout: SegmentedBatch
    tags: Array
    lexicon: Lexicon

    @property
    def tokens(self) -> Tokens:
        return self.layout.tokens

    @cached_property
    def clause_bounds(self) -> Array:
        return find_clauses(self.layout)

    @cached_property
    def clause_index(self) -> Array:
        return compute_owners(self.clause_bounds)

    def get_clause_range(self, token: int) -> slice:
        return slice(*self.clause_bounds[self.clause_index[token] :][:2].tolist())

    def get_section(self, token: Array | int) -> Array:
        sections: Array = self.layout.section[self.layout.sentence_index[token]]
        return sections

    def find_cue(self, first: int, tag: int, besides: range = range(0)) -> range | None:
        """The tokens of the nearest cue that gave this tag, in the sentence or in its lead."""
        flag = FAMILY if tag & FAMILY else tag & CERTAINTY or tag & HISTORICAL
        if not flag:
            return None
        layout, sentence = self.layout, self.layout.sentence_index[first]
        mask = CUE | (CERTAINTY if flag & CERTAINTY else flag)
        for start, stop in (
            layout.bounds[sentence : sentence + 2],
            (layout.lead_start[sentence], layout.lead_end[sentence]),
        ):
            cues = (start + (self.tags[start:stop] & mask == CUE | flag).nonzero()[0]).tolist()
            if cues := [cue for cue in cues if cue not in besides]:
                low = high = min(cues, key=lambda cue: (cue > first, abs(cue - first)))
                same_tag = {cue for cue in cues if (self.tags[cue] ^ self.tags[low]) & MEANING == 0}
                while low - 1 in same_tag:
                    low -= 1
                while high + 1 in same_tag:
                    high += 1
                return range(low, high + 1)
        return None
