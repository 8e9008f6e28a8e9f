"""Keras's layers as operators, from their description and their weights. Nothing in the file is ever run."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.graph import Graph, check_node_count, unsupported
from mlptool_trainer.wording import printable, quoted

Entry = dict[str, Any]  # a layer's description: its class_name and its config
Config = dict[str, Any]

MODELS = ("Sequential", "Functional", "Model")
OWN_PACKAGES = ("keras", "tf_keras", "tensorflow")
DROPOUTS = ("Dropout", "AlphaDropout", "GaussianDropout", "SpatialDropout1D", "SpatialDropout2D")
IDLE = ("InputLayer", "Identity", "GaussianNoise", "ActivityRegularization", *DROPOUTS)  # no-ops at inference
LEAST_DEVIATION = 1e-7  # the epsilon of Keras's Normalization layer
# An operator's kind and options, for each activation that a file can name.
ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "linear": ("Identity", {}),
    "relu": ("Relu", {}),
    "relu6": ("Clip", {"min": 0.0, "max": 6.0}),
    "leaky_relu": ("LeakyRelu", {"alpha": 0.2}),
    "sigmoid": ("Sigmoid", {}),
    "hard_sigmoid": ("HardSigmoid", {"alpha": 1 / 6}),
    "tanh": ("Tanh", {}),
    "elu": ("Elu", {}),
    "selu": ("Selu", {}),
    "gelu": ("Gelu", {}),
    "silu": ("Swish", {}),
    "swish": ("Swish", {}),
    "softplus": ("Softplus", {}),
    "softmax": ("Softmax", {}),
    "log_softmax": ("LogSoftmax", {}),
}


class Weights(Protocol):
    """Those of one model in the file."""

    def of_layer(self, entry: Entry, names: list[str]) -> list[Array]:
        """`names` are those of the layer's weights, in Keras's own order. Each layer is asked for once, in order."""

    def of_model(self, entry: Entry) -> "Weights":
        """For a model that is a layer of this one."""


def keras_graph(model: Entry, weights: Weights, major_version: int) -> Graph:
    layers = list(_flattened(model, weights))
    check_node_count(len(layers))
    for entry, _ in layers:
        _adder(entry)  # refuses before any weights are read
    first = layers[0][0]
    shape = first["config"].get("batch_shape") or first["config"].get("batch_input_shape")
    shape = shape or model["config"].get("build_input_shape") or ()
    graph = Graph("input", tuple(int(side or 0) for side in (0, *shape[1:])) if shape else ())
    chain = _Layers(graph, major_version)
    for entry, own in layers:
        chain.add(entry, own)
    graph.outputs = (chain.end,)
    return graph


def _title(entry: Entry) -> str:
    return f"the {printable(entry['class_name'])} layer {quoted(str(entry['config'].get('name', '')))}"


def _is_own(entry: Entry) -> bool:
    """Whether it is Keras's, and not a user's class or function of the same name."""
    package = str(entry.get("module") or "keras").partition(".")[0]
    return package in OWN_PACKAGES and ">" not in str(entry.get("registered_name"))


def _flattened(model: Entry, weights: Weights) -> Iterator[tuple[Entry, Weights]]:
    if model["class_name"] not in MODELS or not _is_own(model):
        raise MlptoolError(
            f"the model is of the custom class {quoted(model['class_name'])}, whose code is not in the file; "
            "convert it to TensorFlow Lite"
        )
    config = model["config"]
    entries = config if isinstance(config, list) else config["layers"]  # a list until Keras 2.2
    if model["class_name"] != "Sequential":
        _check_chain(entries, config)
    for entry in entries:
        if entry["class_name"] in MODELS:
            yield from _flattened(entry, weights.of_model(entry))
        else:
            yield entry, weights


def _check_chain(entries: list[Entry], config: Config) -> None:
    """Each layer must be called once, on the one before it."""
    for index, entry in enumerate(entries):
        if entry["class_name"] not in MODELS:
            _adder(entry)
        if _sources(entry["inbound_nodes"]) != [before["name"] for before in entries[index - 1 : index]]:
            raise unsupported(_title(entry), " on a branch, or used twice,")
    if _sources(config["output_layers"]) != [entries[-1]["name"]]:
        raise MlptoolError("the model has an output that does not come from the last layer")


def _sources(part: Any) -> list[str]:
    """The layers whose results it refers to. In every version, such a reference is [name, call, output, ...]."""
    if isinstance(part, list) and [type(each) for each in part[:3]] == [str, int, int]:
        return [part[0]]
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return [name for each in inner for name in _sources(each)]


class _Layers:
    def __init__(self, graph: Graph, major_version: int) -> None:
        self.graph, self.major_version, self.end = graph, major_version, graph.source

    def add(self, entry: Entry, weights: Weights) -> None:
        self.entry, self.weights = entry, weights
        _adder(entry)(self, entry["config"])

    def then(self, kind: str, *constants: Any, **options: Any) -> None:
        numbers = (np.asarray(each, np.int64 if kind == "Reshape" else np.float64) for each in constants)
        self.end = self.graph.add(_title(self.entry), kind, self.end, *numbers, **options)

    def read(self, *names: str) -> dict[str, Array]:
        return dict(zip(names, self.weights.of_layer(self.entry, list(names)), strict=True))

    def dense(self, config: Config) -> None:
        policy = config.get("dtype")
        if "_from_" in str(policy) or (isinstance(policy, dict) and policy["config"].get("mode")):
            raise MlptoolError(
                f"{_title(self.entry)} was quantized by Keras; import the float model, or a .tflite file"
            )
        self.then("Gemm", *self.read("kernel", *["bias"] * config.get("use_bias", True)).values())
        self.activation(config)

    def activation(self, config: Config) -> None:
        name = config.get("activation") or "linear"
        if isinstance(name, dict):  # a layer, a function with its module, or a lambda's code
            kind = name.get("class_name", "__lambda__")
            if kind in ACTIVATION_LAYERS and _is_own(name):
                return ACTIVATION_LAYERS[kind](self, name["config"])
            own_name = str(name["config"] if kind == "function" else kind).strip("_")
            name = own_name if kind == "function" and _is_own(name) else f"custom {own_name}"
        known = name.removesuffix("_v2")  # as some of TensorFlow's own functions are called
        if known not in ACTIVATIONS:
            raise unsupported(f"the activation {quoted(name)} of {_title(self.entry)}")
        kind, options = ACTIVATIONS[known]
        return self.then(kind, **({"alpha": 0.2} if kind == "HardSigmoid" and self.major_version < 3 else options))

    def relu(self, config: Config) -> None:
        if config.get("threshold"):
            raise unsupported(_title(self.entry), " with a threshold")
        self.then("LeakyRelu", alpha=_number(config.get("negative_slope", 0)))
        if config.get("max_value") is not None:
            self.then("Min", _number(config["max_value"]))

    def softmax(self, config: Config) -> None:
        (axis,) = _axes(config)
        self.then("Softmax", axis=axis)

    def flatten(self, config: Config) -> None:
        if config.get("data_format") == "channels_first":  # then Keras moves the channels to the end
            raise unsupported(_title(self.entry), " with channels_first")
        self.then("Flatten")

    def rescaling(self, config: Config) -> None:
        self.then("Mul", _numbers(config["scale"]))
        self.then("Add", _numbers(config.get("offset", 0)))

    def batch_normalization(self, config: Config) -> None:
        learned = ["gamma"] * config.get("scale", True) + ["beta"] * config.get("center", True)
        parts = {"gamma": 1.0, "beta": 0.0, **self.read(*learned, "moving_mean", "moving_variance")}
        self.then("BatchNormalization", *parts.values(), axes=_axes(config), epsilon=config["epsilon"])

    def normalization(self, config: Config) -> None:
        parts = self.read("mean", "variance") if config.get("mean") is None else config
        mean, variance = _numbers(parts["mean"]), np.maximum(_numbers(parts["variance"]), LEAST_DEVIATION**2)
        figures = (np.sqrt(variance), mean, 0, 1) if config.get("invert") else (1, 0, mean, variance)
        self.then("BatchNormalization", *figures, axes=_axes(config), epsilon=0.0)


def _axes(config: Config) -> list[int]:
    axes = config.get("axis", -1)
    axes = axes["config"]["value"] if isinstance(axes, dict) else axes  # Keras 2 wraps a tuple
    return [] if axes is None else [int(axis) for axis in np.ravel(axes)]


def _numbers(value: Any) -> Array:
    """An array or a tuple may be wrapped in a description of its type."""
    if isinstance(value, dict):
        value = value.get("config", value)["value"]
    return np.asarray(value, np.float64)


def _number(value: Any) -> float:
    return float(_numbers(value).item())


Adder = Callable[[_Layers, Config], None]
ACTIVATION_LAYERS: dict[str, Adder] = {
    "Activation": _Layers.activation,
    "ReLU": _Layers.relu,
    "LeakyReLU": lambda to, config: to.then(
        "LeakyRelu", alpha=_number(config.get("negative_slope", config.get("alpha")))
    ),
    "ELU": lambda to, config: to.then("Elu", alpha=_number(config.get("alpha", 1))),
    "Softmax": _Layers.softmax,
}
LAYERS: dict[str, Adder] = {
    **ACTIVATION_LAYERS,
    **dict.fromkeys(IDLE, lambda to, config: None),
    "Dense": _Layers.dense,
    "PReLU": lambda to, config: to.then("PRelu", to.read("alpha")["alpha"]),
    "Flatten": _Layers.flatten,
    "Reshape": lambda to, config: to.then("Reshape", [0, *_numbers(config["target_shape"])]),
    "Rescaling": _Layers.rescaling,
    "BatchNormalization": _Layers.batch_normalization,
    "BatchNormalizationV1": _Layers.batch_normalization,
    "Normalization": _Layers.normalization,
}


def _adder(entry: Entry) -> Adder:
    if entry["class_name"] == "Lambda" or not _is_own(entry):
        raise MlptoolError(f"{_title(entry)} is custom code, which mlptool never runs; convert it to TensorFlow Lite")
    if entry["class_name"] not in LAYERS:
        raise unsupported(_title(entry))
    return LAYERS[entry["class_name"]]
