"""A small integer per report, bit-sliced: bitmap `i` holds bit `i` of every report's value."""

from collections.abc import Iterable

from mercury.indexer.format.bitmaps import Bitmap


class BitSlicedSum:
    def __init__(self, terms: Iterable[tuple[Bitmap, int]], empty: Bitmap) -> None:
        """Per report, the sum of the weights of the `terms` whose bitmap contains it."""
        weighted = list(terms)
        self._empty = empty
        self._slices = [empty] * sum(weight for _, weight in weighted).bit_length()
        for bitmap, weight in weighted:
            carry = empty
            for bit, value in enumerate(self._slices):
                if weight >> bit & 1:  # a full adder
                    partial = value ^ bitmap
                    self._slices[bit], carry = partial ^ carry, value & bitmap | partial & carry
                else:
                    self._slices[bit], carry = value ^ carry, value & carry

    def select_at_least(self, threshold: int) -> Bitmap:
        if threshold >> len(self._slices):
            return self._empty
        reached = ~self._empty  # compared from the least significant bit up
        for bit, value in enumerate(self._slices):
            reached = reached & value if threshold >> bit & 1 else reached | value
        return reached
