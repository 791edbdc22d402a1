"""Predicts a scope as its first and last token, so that it is contiguous around its cue."""

import torch
from torch import Tensor

from mercury.arrays import Array
from mercury.negation.research.examples import UNLABELLED
from mercury.negation.research.per_token.sentences import IN_CUE, OUTSIDE

OUTPUTS = 3  # a token's scores for starting the scope, ending it, and lying inside


def compute_inside_probability(scores: Tensor, cue: range) -> Array:
    """Per token, averaged over the networks of `scores`, which is [token, network, output]."""
    positions = torch.arange(len(scores))[:, None]
    first, last = (
        end.exp()
        for end in _compute_end_log_probabilities(scores, positions <= cue[0], positions >= cue[-1])
    )
    return (first.cumsum(0) - last.cumsum(0) + last).mean(dim=1).numpy()


def compute_scope_loss(scores: Tensor, labels: Tensor) -> Tensor:
    is_token, cue = labels != UNLABELLED, (labels == IN_CUE).long()
    inside = (is_token & (labels != OUTSIDE)).long()
    positions, sentences = torch.arange(len(labels))[:, None], torch.arange(labels.shape[1])
    first, last = _compute_end_log_probabilities(
        scores, positions <= cue.argmax(0), is_token & (positions >= (cue * positions).amax(0))
    )
    start, end = inside.argmax(0), (inside * positions).amax(0)
    return -(first[start, sentences] + last[end, sentences]).mean()


def _compute_end_log_probabilities(
    scores: Tensor, may_start: Tensor, may_end: Tensor
) -> tuple[Tensor, Tensor]:
    """Return log-probabilities of the first and last token, which the cue makes independent."""
    start, end, inside = scores.unbind(dim=2)
    covered = inside.cumsum(0)
    first = (start - covered + inside).masked_fill(~may_start, -1e9)
    last = (end + covered).masked_fill(~may_end, -1e9)
    return first.log_softmax(0), last.log_softmax(0)
