"""The labels that a reader model predicts. The model file carries its own copy."""

from functools import lru_cache

import msgspec
import numpy as np

from mercury.arrays import Array
from mercury.text.lexicon.concepts import TYPES, Lexicon

PROVENANCES = ("current", "prior", "template", "retracted")
CURRENT, PRIOR, TEMPLATE, RETRACTED = range(len(PROVENANCES))
OUTSIDE, BEGIN, INSIDE = range(3)


class Labels(msgspec.Struct, frozen=True):
    concepts: tuple[str, ...]  # per kind of finding, its concept; "" leaves that to the lexicon
    statuses: tuple[str, ...]
    attributes: tuple[str, ...]
    subtypes: tuple[str, ...]  # concepts that refine a seizure
    quantities: tuple[str, ...]  # of a finding
    measures: tuple[str, ...]  # of the report

    @property
    def flags(self) -> tuple[str, ...]:
        """The labels of which a span may have any number."""
        return self.statuses + self.attributes + self.subtypes

    @property
    def heads(self) -> dict[str, slice]:
        """The columns of each output head. In `kind` and `quantity`, column 0 means none."""
        sizes = {
            "provenance": len(PROVENANCES),
            "boundary": 3,
            "kind": 1 + len(self.concepts),
            "quantity": 1 + len(self.quantities) + len(self.measures),
            "flags": len(self.flags),
        }
        stops = np.cumsum(list(sizes.values())).tolist()
        return {
            name: slice(stop - size, stop)
            for (name, size), stop in zip(sizes.items(), stops, strict=True)
        }


@lru_cache(maxsize=4)
def classify_concepts(labels: Labels, lexicon: Lexicon) -> Array:
    """Per concept, `len(TYPES)` + the index of its nearest labelled ancestor, or else its type.

    The reader decides whether a mention of a concept with such an ancestor asserts anything.
    """
    classes = lexicon.types.copy()
    families = []
    for index, name in enumerate(labels.concepts):
        if name and (concept := lexicon.find(name)) is not None:
            descendants = lexicon.get_descendants(concept)
            members = [
                member
                for member, is_agreed in descendants.items()
                if is_agreed and lexicon.types[member] == lexicon.types[concept]
            ]
            families.append((members, index))
    for members, index in sorted(families, key=lambda family: -len(family[0])):
        classes[members] = len(TYPES) + index
    return classes
