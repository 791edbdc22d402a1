"""Trains the Bi-LSTM tagger."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mercury.arrays import Array, expand_ranges
from mercury.errors import MercuryError
from mercury.negation.bilstm import FLAGS, BiLstmTagger
from mercury.negation.research.augmentation import Augmenter
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.embeddings import learn_vectors
from mercury.negation.research.examples import NEGATION_ONLY, UNLABELLED, Example, get_token_labels
from mercury.negation.research.gate import learn_gate
from mercury.negation.research.network import Network, from_onnx, to_onnx
from mercury.text.lexicon.concepts import load_builtin_lexicon
from mercury.text.segmentation.layout import SegmentedBatch, segment_texts
from mercury.text.tags import ABSENT, CERTAINTY, CUE
from mercury.text.word_features import (
    FIRST_WORD,
    IN_QUESTION,
    NOTHING,
    compute_word_features,
    index_words,
)

EMBEDDING_DIMENSION, UNITS = 64, (48, 48)
_EPOCHS, _FINE_TUNING_EPOCHS = 30, 8
_LEARNING_RATE, _FINE_TUNING_LEARNING_RATE = 4e-3, 1e-3
_TOKENS_PER_STEP = 700
_MIN_STEPS_PER_EPOCH = 12  # so that small corpora also converge
_WORD_DROPOUT = 0.06  # fraction of words left with spelling features only
_MASKING_RATE = 0.08  # fraction of non-cue words with all word features masked
_EMBEDDING_RATE_FACTOR = 0.4  # a higher embedding learning rate overfits


@dataclass
class Sequences:
    """Concatenated sentences, each preceded by its governing header."""

    features: Array
    labels: Array
    bounds: Array


def train_model(examples: Sequence[Example], config: TrainingConfig) -> bytes:
    torch.set_num_threads(1)  # sums in a fixed order, so that a seed gives one model
    torch.set_flush_denormal(True)
    torch.manual_seed(config.seed)
    if config.start_from:
        network, initial_gate = from_onnx(config.start_from)
        epochs, learning_rate = config.epochs or _FINE_TUNING_EPOCHS, _FINE_TUNING_LEARNING_RATE
    else:
        network, initial_gate = _create_network(examples, config), None
        epochs, learning_rate = config.epochs or _EPOCHS, _LEARNING_RATE
    rows = index_words(network.words)
    dense = [*network.lstms.parameters(), *network.output.parameters()]
    optimizers = [
        torch.optim.AdamW(dense, learning_rate, weight_decay=0.05, fused=True),
        torch.optim.SparseAdam(network.embedding.parameters(), learning_rate),
    ]
    augmenter = Augmenter(examples, load_builtin_lexicon())
    for epoch in range(_load_checkpoint(config.checkpoint, network, optimizers), epochs):
        seed = config.seed * 1000 + epoch
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        batches = list(_iterate_batches(encode_examples(augmenter.generate_epoch(seed), rows), rng))
        total_loss = 0.0
        for step, batch in enumerate(rng.permutation(len(batches))):
            progress = (epoch + step / len(batches)) / epochs
            features, labels, lengths = batches[batch]
            loss = _compute_loss(network(features, lengths), labels)
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(dense, 1.0)
            for optimizer, factor in zip(optimizers, (1, _EMBEDDING_RATE_FACTOR), strict=True):
                optimizer.param_groups[0]["lr"] = (
                    factor * learning_rate * min(0.1 + progress * 30, 1.01 - progress)
                )
                optimizer.step()
                optimizer.zero_grad()
            total_loss += loss.item()
        config.progress(f"epoch {epoch + 1} of {epochs}: loss {total_loss / len(batches):.4f}")
        if config.checkpoint:
            _save_checkpoint(config.checkpoint, epoch + 1, network, optimizers)
    return _export_with_gate(
        network, [*examples, *augmenter.generate_epoch(config.seed)], config, initial_gate
    )


def _export_with_gate(
    network: Network,
    examples: Sequence[Example],
    config: TrainingConfig,
    initial_gate: Array | None,
) -> bytes:
    """Learn the gate, with the network's tags on unlabelled text as negative examples."""
    size = network.embedding.num_embeddings
    rows = index_words(network.words)
    layout = segment_texts(config.unlabelled)
    tags = BiLstmTagger(to_onnx(network, np.ones(size))).tag(layout)
    labelled, unlabelled = encode_examples(examples, rows), _build_sequences(layout, tags, rows)
    gate = learn_gate(
        np.concatenate([labelled.features, unlabelled.features]),
        np.concatenate([labelled.labels, unlabelled.labels]),
        np.concatenate([labelled.bounds, unlabelled.bounds[1:] + labelled.bounds[-1]]),
        size,
        initial_gate,
    )
    return to_onnx(network, gate)


def _create_network(examples: Sequence[Example], config: TrainingConfig) -> Network:
    texts = [*(example.text for example in examples), *config.unlabelled]
    words, vectors = learn_vectors(texts, EMBEDDING_DIMENSION, config.seed)
    network = Network(words, EMBEDDING_DIMENSION, UNITS)
    network.embedding.weight.data[FIRST_WORD:] = torch.tensor(vectors) * 0.5
    return network


def encode_examples(examples: Sequence[Example], rows: dict[str, int]) -> Sequences:
    """Segment and featurize `examples` with the same code as at inference."""
    layout = segment_texts([example.text for example in examples])
    sequences = _build_sequences(layout, get_token_labels(examples, layout.tokens), rows)
    question = np.array([example.question for example in examples])
    sequences.features[question[layout.tokens.text_index[layout.sequences[0]]], 1] = IN_QUESTION
    return sequences


def _build_sequences(layout: SegmentedBatch, labels: Array, rows: dict[str, int]) -> Sequences:
    token_indexes, bounds = layout.sequences
    features = compute_word_features(list(layout.tokens.vocabulary), rows, False)
    labels = labels[token_indexes]
    labels[expand_ranges(bounds[:-1], layout.lead_end - layout.lead_start)] = UNLABELLED
    return Sequences(features[layout.tokens.word[token_indexes]], labels, bounds)


def _iterate_batches(
    sequences: Sequences, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    features, bounds = sequences.features, sequences.bounds
    is_masked = (rng.random(len(features)) < _MASKING_RATE) & (sequences.labels < CUE)
    features[is_masked, 0] = features[is_masked, 2:] = NOTHING
    features[rng.random(len(features)) < _WORD_DROPOUT, 0] = NOTHING
    lengths = np.diff(bounds)
    order = np.argsort(-lengths * rng.uniform(0.85, 1.15, len(lengths)))
    tokens_per_step = min(_TOKENS_PER_STEP, len(features) // _MIN_STEPS_PER_EPOCH)
    while len(order):
        batch, order = np.split(order, [max(tokens_per_step // lengths[order[0]], 2)])
        steps = np.arange(lengths[batch].max())[:, None]
        positions = bounds[batch] + np.minimum(steps, lengths[batch] - 1)
        labels = np.where(steps < lengths[batch], sequences.labels[positions], UNLABELLED)
        yield (
            torch.tensor(features[positions]),
            torch.tensor(labels).long(),
            torch.tensor(lengths[batch]),
        )


def _compute_loss(scores: Tensor, labels: Tensor) -> Tensor:
    full = labels < NEGATION_ONLY
    partial = (labels >= NEGATION_ONLY) & (labels < UNLABELLED)
    certainty = labels & CERTAINTY
    flags = (labels[full][:, None] & torch.tensor(FLAGS) > 0).float()
    absent = scores[partial][:, :4].softmax(dim=1)[:, ABSENT]
    total_loss = (
        functional.cross_entropy(
            scores[full][:, :4], certainty[full], reduction="sum", label_smoothing=0.02
        )
        + 0.5
        * functional.binary_cross_entropy_with_logits(scores[full][:, 4:], flags, reduction="sum")
        + functional.binary_cross_entropy(
            absent, (certainty[partial] == ABSENT).float(), reduction="sum"
        )
    )
    return total_loss / max(int((full | partial).sum()), 1)


def _save_checkpoint(
    path: Path, epoch: int, network: Network, optimizers: Sequence[torch.optim.Optimizer]
) -> None:
    state = {
        "epoch": epoch,
        "network": network.state_dict(),
        "optimisers": [optimizer.state_dict() for optimizer in optimizers],
    }
    temporary_path = path.with_name(f"{path.name}.part")
    torch.save(state, temporary_path)
    temporary_path.replace(path)


def _load_checkpoint(
    path: Path | None, network: Network, optimizers: Sequence[torch.optim.Optimizer]
) -> int:
    if path is None or not path.exists():
        return 0
    try:
        state = torch.load(path, weights_only=True)
        network.load_state_dict(state["network"])
        for optimizer, saved in zip(optimizers, state["optimisers"], strict=True):
            optimizer.load_state_dict(saved)
        return int(state["epoch"])
    except Exception:  # torch.load raises undocumented exception types
        raise MercuryError(
            f"--checkpoint {path} is damaged or is from a different training run; name a new file"
        ) from None
