"""Writes a trained reader as the two ONNX models that Mercury runs.

python -m training.reader.export DATASET.npz reader.pt OUTPUT_DIRECTORY
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from mercury.arrays import Array
from mercury.negation.research.network import create_lstm_nodes
from training.reader.batches import Dataset
from training.reader.fit import load_network
from training.reader.network import FEATURE_VALUES, LINK_FEATURE_VALUES, ReaderNetwork


def _to_array(tensor: Tensor) -> Array:
    return tensor.detach().numpy()


def _create_lookup_nodes(table: str, indexes: str, output: str) -> list[onnx.NodeProto]:
    """The sum of the rows of `table` that each row of `indexes` names."""
    return [
        helper.make_node("Gather", [table, indexes], [f"{output}_rows"]),
        helper.make_node("Cast", [f"{output}_rows"], [f"{output}_floats"], to=TensorProto.FLOAT),
        helper.make_node("ReduceSum", [f"{output}_floats", "axis_1"], [output], keepdims=0),
    ]


def _create_linear_nodes(inputs: str, layer: str, output: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("MatMul", [inputs, f"{layer}_weight"], [f"{output}_unbiased"]),
        helper.make_node("Add", [f"{output}_unbiased", f"{layer}_bias"], [output]),
    ]


def _create_model(nodes, inputs, outputs, weights, network, layers) -> onnx.ModelProto:
    """`inputs` and `outputs` map each name to its element type and shape."""
    weights = {**weights, "axis_1": np.array([1])}
    for layer in layers:
        weights[f"{layer}_weight"] = _to_array(getattr(network, layer).weight).T
        weights[f"{layer}_bias"] = _to_array(getattr(network, layer).bias)
    inputs, outputs = (
        [helper.make_tensor_value_info(name, *spec) for name, spec in each.items()]
        for each in (inputs, outputs)
    )
    initializers = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "reader", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def create_reader_model(network: ReaderNetwork) -> onnx.ModelProto:
    """Each distinct word and each distinct row of features is embedded once."""
    feature_table = _to_array(network.feature_embedding.weight)
    weights = {
        "word_table": _to_array(network.compute_word_table()).astype(np.float16),
        "feature_table": feature_table,
        "feature_offsets": np.arange(0, len(feature_table), FEATURE_VALUES),
    }
    nodes = [
        *_create_lookup_nodes("word_table", "word_features", "word_vectors"),
        helper.make_node("Add", ["token_features", "feature_offsets"], ["feature_indexes"]),
        *_create_lookup_nodes("feature_table", "feature_indexes", "feature_vectors"),
        helper.make_node("Gather", ["word_vectors", "word_rows"], ["word_inputs"]),
        helper.make_node("Gather", ["feature_vectors", "feature_rows"], ["feature_inputs"]),
        helper.make_node("Add", ["word_inputs", "feature_inputs"], ["inputs"]),
    ]
    states = "inputs"
    for index, layer in enumerate(network.layers):
        nodes += create_lstm_nodes(layer, index, states, f"outputs{index}", weights)
        if index:
            nodes.append(helper.make_node("Add", [states, f"outputs{index}"], [f"states{index}"]))
        states = f"states{index}" if index else "outputs0"
    nodes += _create_linear_nodes(states, "output", "scores")
    nodes += _create_linear_nodes(states, "link_projection", "link_vectors")
    matrices = ["word_features", "token_features", "word_rows", "feature_rows"]
    inputs = dict.fromkeys(matrices, (TensorProto.INT64, [None, None])) | {
        "lengths": (TensorProto.INT32, [None])
    }
    outputs = dict.fromkeys(["scores", "link_vectors"], (TensorProto.FLOAT, [None] * 3))
    return _create_model(nodes, inputs, outputs, weights, network, ["output", "link_projection"])


def create_linker_model(network: ReaderNetwork) -> onnx.ModelProto:
    table = _to_array(network.link_embedding.weight)
    weights = {"table": table, "offsets": np.arange(0, len(table), LINK_FEATURE_VALUES)}
    nodes = [
        helper.make_node("Add", ["features", "offsets"], ["indexes"]),
        *_create_lookup_nodes("table", "indexes", "feature_vectors"),
        helper.make_node("Add", ["vectors", "feature_vectors"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        *_create_linear_nodes("hidden", "link_output", "scores"),
    ]
    inputs = {
        "vectors": (TensorProto.FLOAT, [None, table.shape[1]]),
        "features": (TensorProto.INT64, [None, None]),
    }
    outputs = {"scores": (TensorProto.FLOAT, [None, 1])}
    return _create_model(nodes, inputs, outputs, weights, network, ["link_output"])


def create_models(
    network: ReaderNetwork, settings: dict[str, object]
) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    reader = create_reader_model(network)
    helper.set_model_props(reader, {key: json.dumps(settings[key]) for key in ("labels", "words")})
    return reader, create_linker_model(network)


def main() -> None:
    dataset_path, checkpoint_path, output_directory = map(Path, sys.argv[1:])
    dataset = Dataset(dataset_path)
    reader, linker = create_models(load_network(dataset, checkpoint_path), dataset.settings)
    onnx.save(reader, output_directory / "reader.onnx")
    onnx.save(linker, output_directory / "linker.onnx")


if __name__ == "__main__":
    main()
