"""Padded batches from the archive that `dataset.py` writes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

ORIGINAL, VARIANT, VALIDATION, NOTE, GENERATED = range(5)  # the subset of each text
IGNORED = 255  # a target that contributes no loss


@dataclass
class Batch:
    shapes: Tensor  # [step, text]
    features: Tensor  # [step, text, feature]
    targets: Tensor  # [step, text, column]
    lengths: Tensor
    links: Tensor  # [pair, column]; token numbers index the flattened [step, text]


class Dataset:
    def __init__(self, path: Path) -> None:
        self.arrays = dict(np.load(path))
        self.settings = json.loads(str(self.arrays["settings"]))
        self._token_bounds = np.append(0, self.arrays["lengths"].cumsum())
        self._link_bounds = np.append(0, self.arrays["link_counts"].cumsum())

    def select_texts(self, subset: int) -> np.ndarray:
        return np.flatnonzero((self.arrays["subsets"] == subset) & (self.arrays["lengths"] > 0))

    def iter_batches(
        self, texts: np.ndarray, token_count: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        """Texts of similar length together, about `token_count` tokens a batch, shuffled."""
        lengths = self.arrays["lengths"]
        remaining = texts[np.argsort(-lengths[texts] * rng.uniform(0.9, 1.1, len(texts)))]
        groups = []
        while len(remaining):
            group, remaining = np.split(remaining, [max(token_count // lengths[remaining[0]], 1)])
            groups.append(group)
        return (self._create_batch(groups[index]) for index in rng.permutation(len(groups)))

    def _create_batch(self, texts: np.ndarray) -> Batch:
        lengths = self.arrays["lengths"][texts]
        steps = np.arange(lengths.max())[:, None]
        tokens = self._token_bounds[texts] + np.minimum(steps, lengths - 1)
        targets = self.arrays["targets"][tokens]
        targets[steps >= lengths] = IGNORED
        links = np.concatenate(
            [self.arrays["links"][slice(*self._link_bounds[text : text + 2])] for text in texts]
        ).astype(np.int64)
        columns = np.arange(len(texts)).repeat(self.arrays["link_counts"][texts])
        links[:, :4] = links[:, :4] * len(texts) + columns[:, None]
        arrays = (self.arrays["shapes"][tokens], self.arrays["features"][tokens], targets)
        return Batch(
            *(torch.from_numpy(array.astype(np.int64)) for array in (*arrays, lengths, links))
        )
