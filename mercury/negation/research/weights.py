"""The weights of a torch module, to and from the plain arrays of a saved model."""

from collections.abc import Mapping

import torch
from torch import nn

from mercury.arrays import Array


def export_weights(module: nn.Module) -> dict[str, Array]:
    return {name: value.numpy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    """Load `weights`, and put the module in inference mode."""
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    module.eval().requires_grad_(False)


def set_deterministic_seed(seed: int) -> None:
    torch.set_num_threads(1)  # sums in a fixed order, so that a seed gives one model
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
