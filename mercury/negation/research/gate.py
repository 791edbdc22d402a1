"""Learns the gate that decides which sentences the network must tag.

A word's log odds of causing a tag are the sum of its features' weights, and a sentence's odds are
the sum of its words'. The weights are stored shifted, so that a sentence passes if any word
scores above zero.
"""

import math

import numpy as np
import torch
from torch.nn import functional

from mercury.arrays import Array, compute_owners
from mercury.negation.research.examples import UNLABELLED
from mercury.text.tags import CUE, MEANING
from mercury.text.word_features import IN_QUESTION, NOTHING

_THRESHOLD_ODDS = 0.1
_PRIOR_ODDS = 0.002
_STEPS = 200
_MIN_SENTENCES = 5000  # with fewer, the gate would reject unseen cues
_MIN_CUE_RATE = 0.15  # in fine-tuning, words that are cues this often pass


def learn_gate(
    features: Array, labels: Array, bounds: Array, size: int, initial_gate: Array | None
) -> Array:
    """`initial_gate` is that of the model being fine-tuned; its weights are only increased."""
    if initial_gate is None and len(bounds) < _MIN_SENTENCES:
        return np.ones(size, np.float32)
    _, first_indexes, word = np.unique(
        features @ np.arange(1, 2 * features.shape[1], 2) ** 7, True, True
    )
    words = features[first_indexes]
    if initial_gate is None:
        return _fit_gate(words, word, labels, bounds, size)
    gate = initial_gate.copy()
    cue_rate = np.bincount(word, (labels < UNLABELLED) & (labels & CUE > 0)) / np.bincount(word)
    for rows in words[(cue_rate >= _MIN_CUE_RATE) & (words[:, 1] != IN_QUESTION)]:
        updated_rows = rows[:1] if rows[0] != NOTHING else rows[rows > 0]
        gate[updated_rows] += max(0.0, 0.1 - gate[rows].sum()) / len(updated_rows)
    return gate


def _fit_gate(words: Array, word: Array, labels: Array, bounds: Array, size: int) -> Array:
    tagged = np.logical_or.reduceat((labels < UNLABELLED) & (labels & MEANING > 0), bounds[:-1])
    # A partially labelled sentence is usable only as a positive example.
    known = tagged | np.logical_and.reduceat(labels < UNLABELLED, bounds[:-1])
    known &= words[word[bounds[:-1]], 1] != IN_QUESTION
    # In a sentence with cues or a governing header, only those words explain its tags.
    sentence, is_candidate = compute_owners(bounds), (labels & CUE > 0) | (labels >= UNLABELLED)
    is_candidate |= ~(tagged & np.logical_or.reduceat(is_candidate, bounds[:-1]))[sentence]
    rows, word_indexes, sentence_index = map(
        torch.tensor, (words, word[is_candidate], sentence[is_candidate])
    )
    target, weight = torch.tensor(tagged).float(), torch.tensor(known).float()
    weights = torch.zeros(size, requires_grad=True)
    optimizer = torch.optim.Adam([weights], 0.05)
    for _ in range(_STEPS):
        scores = (weights[rows] * (rows != NOTHING)).sum(dim=1) + math.log(_PRIOR_ODDS)
        odds = scores.clamp(-30, 20).exp()[word_indexes]
        logits = torch.zeros(len(tagged)).index_add(0, sentence_index, odds).log()
        loss = functional.binary_cross_entropy_with_logits(logits, target, weight, reduction="sum")
        optimizer.zero_grad()
        torch.autograd.backward(loss + 0.5 * weights.square().sum())
        optimizer.step()
    shift = math.log(_PRIOR_ODDS / _THRESHOLD_ODDS) / words.shape[1]
    gate: Array = weights.detach().numpy() + np.float32(shift)
    return gate
