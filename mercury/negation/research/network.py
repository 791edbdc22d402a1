"""The Bi-LSTM in torch, and its conversion to and from ONNX."""

import base64
import json
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from mercury.arrays import Array
from mercury.negation.bilstm import FLAGS
from mercury.text.word_features import FIRST_WORD, NOTHING

_TORCH_TO_ONNX_GATES = [0, 3, 1, 2]  # input, forget, cell, output -> input, output, forget, cell
_ONNX_TO_TORCH_GATES = [0, 2, 3, 1]
_WEIGHTS = {"W": ["weight_ih_l0"], "R": ["weight_hh_l0"], "B": ["bias_ih_l0", "bias_hh_l0"]}


class Network(nn.Module):
    def __init__(
        self,
        words: Sequence[str],
        dimension: int,
        units: Sequence[int],
        outputs: int = 4 + len(FLAGS),
        cell: type[nn.LSTM | nn.RNN] = nn.LSTM,
    ) -> None:
        super().__init__()
        self.words = list(words)
        self.embedding = nn.EmbeddingBag(
            FIRST_WORD + len(words), dimension, mode="sum", padding_idx=NOTHING, sparse=True
        )
        nn.init.zeros_(self.embedding.weight)
        inputs = [dimension] + [2 * size for size in units]
        # One LSTM per direction: padded batches then need no packing, which is slow on a CPU.
        self.layers = [
            [cell(inputs[layer], size) for _ in range(2)] for layer, size in enumerate(units)
        ]
        self.lstms = nn.ModuleList(lstm for layer in self.layers for lstm in layer)
        self.dropout = nn.Dropout(0.2)
        self.output = nn.Linear(inputs[-1], outputs)

    def embed(self, features: Tensor) -> Tensor:
        vectors: Tensor = self.embedding(features)
        return vectors

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """Features [step, sentence, feature] -> scores [step, sentence, output]."""
        steps = torch.arange(len(features))[:, None]
        reversed_index = (
            torch.where(steps < lengths, lengths - 1 - steps, steps),
            torch.arange(len(lengths)),
        )
        states = torch.unflatten(self.embed(features.flatten(0, 1)), 0, features.shape[:2])
        for forwards, backwards in self.layers:
            states = self.dropout(states)
            states = torch.cat(
                [forwards(states)[0], backwards(states[reversed_index])[0][reversed_index]], dim=2
            )
        scores: Tensor = self.output(self.dropout(states))
        return scores


def _reorder_gates(gates: Array, order: list[int]) -> Array:
    return gates.reshape(4, -1)[order].reshape(gates.shape)


def create_lstm_nodes(
    directions: Sequence[nn.LSTM | nn.RNN],
    layer_index: int,
    input_name: str,
    output_name: str,
    weights: dict[str, Array],
) -> list[onnx.NodeProto]:
    """One bidirectional layer over the graph's `lengths` input. Adds its arrays to `weights`."""
    weights["joined"] = np.array([0, 0, -1])
    for name, parts in _WEIGHTS.items():
        weights[f"{name}{layer_index}"] = np.array(
            [
                np.concatenate(
                    [
                        _reorder_gates(lstm.state_dict()[p].numpy(), _TORCH_TO_ONNX_GATES)
                        for p in parts
                    ]
                )
                for lstm in directions
            ]
        )
    both, paired = f"both{layer_index}", f"paired{layer_index}"
    return [
        helper.make_node(
            "LSTM",
            [input_name, *(f"{name}{layer_index}" for name in _WEIGHTS), "lengths"],
            [both],
            direction="bidirectional",
            hidden_size=directions[0].hidden_size,
        ),
        helper.make_node("Transpose", [both], [paired], perm=[0, 2, 1, 3]),
        helper.make_node("Reshape", [paired, "joined"], [output_name]),
    ]


def to_onnx(network: Network, gate: Array) -> bytes:
    """Each distinct word is embedded once; true lengths keep a batch's padding out of the tags."""
    weights = {
        "embedding": network.embedding.weight.detach().numpy(),
        "output": network.output.weight.detach().numpy().T,
        "bias": network.output.bias.detach().numpy(),
        "feature_axis": np.array([1]),
    }
    nodes = [
        helper.make_node("Gather", ["embedding", "features"], ["parts"]),
        helper.make_node("ReduceSum", ["parts", "feature_axis"], ["vectors"], keepdims=0),
        helper.make_node("Gather", ["vectors", "sequences"], ["states0"]),
    ]
    for n, layer in enumerate(network.layers):
        nodes += create_lstm_nodes(layer, n, f"states{n}", f"states{n + 1}", weights)
    nodes += [
        helper.make_node("MatMul", [f"states{len(network.layers)}", "output"], ["unbiased"]),
        helper.make_node("Add", ["unbiased", "bias"], ["scores"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tagger",
        [
            helper.make_tensor_value_info("features", TensorProto.INT64, ["word", "feature"]),
            helper.make_tensor_value_info("sequences", TensorProto.INT64, ["step", "sentence"]),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, ["sentence"]),
        ],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["step", "sentence", None])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    packed_gate = base64.b64encode(gate.astype("<f4").tobytes()).decode()
    helper.set_model_props(model, {"words": json.dumps(network.words), "gate": packed_gate})
    serialised: bytes = model.SerializeToString()
    return serialised


def from_onnx(data: bytes) -> tuple[Network, Array]:
    """The network and gate of a saved tagger, for fine-tuning."""
    model = onnx.load_model_from_string(data)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    units = [weights[name].shape[2] for name in sorted(weights) if name.startswith("R")]
    network = Network(json.loads(metadata["words"]), weights["embedding"].shape[1], units)
    values = {
        "embedding.weight": weights["embedding"],
        "output.weight": weights["output"].T,
        "output.bias": weights["bias"],
    }
    for lstm in range(2 * len(units)):
        for name, parts in _WEIGHTS.items():
            stored = np.split(weights[f"{name}{lstm // 2}"][lstm % 2], len(parts))
            for part, value in zip(parts, stored, strict=True):
                values[f"lstms.{lstm}.{part}"] = _reorder_gates(value, _ONNX_TO_TORCH_GATES)
    network.load_state_dict({name: torch.tensor(value) for name, value in values.items()})
    return network, np.frombuffer(base64.b64decode(metadata["gate"]), "<f4")
