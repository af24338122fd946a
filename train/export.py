"""Networks to model files, and back."""

import copy
import json
import warnings
from dataclasses import asdict
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from ..errors import InputError
from ..infer.model import METADATA_KEY, Model, ModelCard
from .tasks import Task, as_tuple


class _Activated(nn.Module):
    def __init__(self, network: nn.Module, task: Task) -> None:
        super().__init__()
        self.network, self.task = network, task

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return self.task.activate(as_tuple(self.network(image)))


def export_model(network: nn.Module, task: Task, card: ModelCard, path: Path) -> None:
    """Write the model file. Constants are not folded, so the weights keep their names."""
    free = {0: "images", 2: "rows", 3: "columns"}
    axes = {name: {0: "images"} for name in task.outputs} | {"image": free, task.outputs[0]: free}
    if "detections" in axes:
        axes["detections"][2] = "anchors"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Activated(copy.deepcopy(network).cpu(), task).eval(),
            (torch.zeros(1, 3, 64, 64),),
            path,
            input_names=["image"],
            output_names=list(task.outputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
            do_constant_folding=False,
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(asdict(card))})
    onnx.save(model, path)


def load_weights(network: nn.Module, model: Model) -> None:
    """Start a network from a model file."""
    graph = onnx.load(model.path, "protobuf", load_external_data=False).graph
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in graph.initializer):
        raise InputError(f"{model.path}: refers to weights in other files")
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:  # The exporter keeps equal tensors once.
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    weights = {name.removeprefix("network."): torch.tensor(array) for name, array in stored.items()}
    adopt_weights(network, weights, model.path)


def adopt_weights(network: nn.Module, weights: dict[str, Tensor], source: Path) -> None:
    """Copy weights by name. Layers whose size depends on other classes stay new."""
    state = network.state_dict()
    matching = {
        name: weights[name]
        for name, tensor in state.items()
        if name in weights and weights[name].shape == tensor.shape
    }
    if len(matching) < len(state) / 2:
        raise InputError(f"{source}: has another architecture, so training cannot start from it")
    network.load_state_dict(matching, strict=False)
