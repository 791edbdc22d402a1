"""A classifier in the style of MTADL (Taylor & Harabagiu, Figure 2).

A concept's features pass five ReLU layers into one embedding, which a softmax per attribute reads.
The attributes are those that our labels hold: polarity, modality, subject and time.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mercury.arrays import Array
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import NEGATION_ONLY, Example
from mercury.negation.research.per_mention.contexts import Context, MentionTagger, build_instances
from mercury.negation.research.weights import export_weights, load_weights, set_deterministic_seed
from mercury.text.tags import ABSENT, CERTAINTY, FAMILY, HISTORICAL, HYPOTHETICAL, POSSIBLE

# Per attribute, the tag of each of its values, and the bits of a label that hold it.
_VALUES = ((0, ABSENT), (0, POSSIBLE, HYPOTHETICAL), (0, FAMILY), (0, HISTORICAL))
_BITS = (CERTAINTY, CERTAINTY, FAMILY, HISTORICAL)
_LAYERS, _UNITS = 5, 64
_EPOCHS, _BATCH_SIZE, _MIN_STEPS_PER_EPOCH = 12, 64, 20
_POSITIONAL_WINDOW, _NEAR_WINDOW = 3, 12  # window sizes, in words
_IGNORE_INDEX = -100  # torch's mark for a missing label


class _Network(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = nn.EmbeddingBag(features + 1, _UNITS, mode="sum", padding_idx=0)
        nn.init.normal_(self.first.weight, std=0.02)
        self.hidden = nn.ModuleList(nn.Linear(_UNITS, _UNITS) for _ in range(_LAYERS - 1))
        self.heads = nn.ModuleList(nn.Linear(_UNITS, len(values)) for values in _VALUES)

    def forward(self, features: Tensor) -> list[Tensor]:
        embedding = functional.dropout(self.first(features), 0.3, self.training).relu()
        for layer in self.hidden:
            embedding = layer(embedding).relu()
        return [head(embedding) for head in self.heads]


class MtadlTagger(MentionTagger):
    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self._rows = {name: row for row, name in enumerate(saved.values["features"], 1)}
        self._network = _Network(len(self._rows))
        load_weights(self._network, saved.arrays)

    def classify_contexts(self, contexts: Sequence[Context]) -> Array:
        tags = []
        for context in contexts:  # one at a time: batching changes float rounding
            scores = self._network(_encode_context(context, self._rows)[None])
            polarity, modality, subject, time = (
                values[int(head_scores.argmax())]
                for values, head_scores in zip(_VALUES, scores, strict=True)
            )
            tags.append((polarity or modality) | subject | time)
        return np.array(tags, np.uint8)


def train_model(examples: Sequence[Example], config: TrainingConfig) -> SavedModel:
    instances = build_instances(examples, config)
    set_deterministic_seed(config.seed)
    counts = Counter(name for context in instances.contexts for name in _extract_features(context))
    rows = {name: row for row, name in enumerate((n for n in counts if counts[n] > 1), 1)}
    inputs = nn.utils.rnn.pad_sequence([_encode_context(c, rows) for c in instances.contexts], True)
    targets = _build_targets(instances.labels)
    network = _Network(len(rows))
    optimizer = torch.optim.AdamW(network.parameters(), 3e-3, fused=True)
    for _ in range(config.epochs or _EPOCHS):
        for batch in torch.randperm(len(inputs)).chunk(
            max(len(inputs) // _BATCH_SIZE, _MIN_STEPS_PER_EPOCH)
        ):
            pairs = zip(network(inputs[batch]), targets[:, batch], strict=True)
            losses = [functional.cross_entropy(*pair, reduction="sum") for pair in pairs]
            optimizer.zero_grad()
            torch.autograd.backward(torch.stack(losses).sum() / len(batch))
            optimizer.step()
    return SavedModel({"features": list(rows)}, export_weights(network))


def _build_targets(labels: Array) -> Tensor:
    """Return class indexes with shape [attribute, mention]."""
    targets = np.array(
        [
            ((labels & bits)[:, None] == tags).argmax(1)
            for tags, bits in zip(_VALUES, _BITS, strict=True)
        ]
    )
    partial = labels >= NEGATION_ONLY
    if not partial.all():  # an attribute that no label holds learns its default, not noise
        targets[1:, partial] = _IGNORE_INDEX
    return torch.tensor(targets)


def _extract_features(context: Context) -> list[str]:
    names = [f"own={word}" for word in context.target_words]
    for side, words in (("before", context.before), ("after", context.after)):
        names += [
            f"{side} {position}={word}" for position, word in enumerate(words[:_POSITIONAL_WINDOW])
        ]
        names += [f"{side}={word}" for word in words[:_NEAR_WINDOW]]
        names += [f"far {side}={word}" for word in words[_NEAR_WINDOW:]]
    return list(dict.fromkeys(names))


def _encode_context(context: Context, rows: dict[str, int]) -> Tensor:
    return torch.tensor([0, *(rows.get(name, 0) for name in _extract_features(context))])
