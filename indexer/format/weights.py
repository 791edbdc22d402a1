"""BM25F's settings, and the part of it that is fixed when a report is indexed."""

import msgspec
import numpy as np

from mercury.arrays import Array

# Frequencies are whole numbers of 1/1024, so their sums do not depend on the order of adding.
FREQUENCY_UNIT = 1024
MAX_FREQUENCY = 0xFFFF
POSSIBLE_SHIFT = 2  # a hedged mention weighs a quarter


class Scoring(msgspec.Struct, frozen=True):
    """Per section, in the order of SECTIONS. Reference lengths are in words."""

    k1: float = 1.2
    b: float = 0.5
    weights: tuple[float, ...] = (1.0, 1.0, 1.0, 0.5, 1.5, 3.0, 0.75)
    reference_lengths: tuple[int, ...] = (100, 30, 8, 30, 90, 25, 35)

    def compute_section_weights(self, lengths: Array) -> Array:
        """What one occurrence adds to the pooled frequency: w / (1 - b + b * length / reference).

        Zaragoza et al. 2004. `lengths` and the result are [report, section].
        """
        norm = 1 - self.b + self.b * lengths / np.array(self.reference_lengths)
        weights: Array = np.maximum(
            np.rint(FREQUENCY_UNIT * np.array(self.weights) / norm), 1 << POSSIBLE_SHIFT
        )
        return weights.astype("<u2")
