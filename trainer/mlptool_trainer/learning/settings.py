"""Every option of the trainer, with its default and its range. The command line is built from this table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.activations import ACTIVATIONS, TRAINABLE
from mlptool_trainer.model.formats import FORMATS

METHODS = ("adam", "backprop", "batch", "rprop")
DISTORTIONS = ("affine", "elastic")  # the kinds of augmentation that only images have
FEATURES = ("auto", "raw", "statistics", "spectrum", "mel", "strokes", "time-delay")
AUTO: tuple[str, ...] = ("auto",)
RAW: tuple[str, ...] = ("raw",)
TIME_DELAY: tuple[str, ...] = ("time-delay",)
# Time-delay layers are tried by default only if no other options are given than the first of these.
GENERAL_OPTIONS = ("features", "turn", "reject", "false_alarms", "seed", "format")
TIME_DELAY_OPTIONS = (
    *(*GENERAL_OPTIONS, "frame", "bands", "hidden", "epochs", "target_error", "min_change", "patience"),
    *("rate", "momentum", "beta2", "weight_decay", "batch_size", "smoothing", "sparsity"),
)
_BACKPROP = ("backprop", "batch")


@dataclass(frozen=True)
class Span:
    """A range of numbers; `ends` says in interval notation whether each end belongs to it."""

    low: float
    high: float = math.inf
    ends: str = "[)"
    kind: type = float

    def holds(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral if self.kind is int else Real):
            return False
        ends = [end for end, bracket in zip((self.low, self.high), self.ends, strict=True) if bracket in "[]"]
        return self.low < float(value) < self.high or value in ends

    def __str__(self) -> str:
        words = f"{'at least' if self.ends[0] == '[' else 'above'} {self.low:,}"
        if self.high < math.inf:
            words += f" and {'at most' if self.ends[1] == ']' else 'below'} {self.high:,}"
        return f"a whole number, {words}" if self.kind is int else words


@dataclass(frozen=True)
class Several:
    """One or more of these words, as a tuple or with commas."""

    words: tuple[str, ...]

    def among(self, value: Any) -> tuple[str, ...]:
        """Those that `value` names, in their own order; none if it names anything else."""
        parts = value.split(",") if isinstance(value, str) else value if hasattr(value, "__iter__") else [value]
        given = {str(part).strip().lower() for part in parts}
        return tuple(word for word in self.words if word in given) if given <= set(self.words) else ()


# A range, several or one choice, `bool`, `tuple` for layer sizes, or `str` for labels.
Allowed = Span | Several | tuple[str, ...] | type
_POSITIVE = Span(0, ends="()")
_GAIN = Span(0, 1000, "(]")
_SHARE = Span(0, 1)
_COUNT = Span(1, 10_000_000, "[]", int)


def _option(default: Any, allowed: Allowed, text: str, methods: tuple[str, ...] = METHODS) -> Any:
    return field(default=default, metadata={"allowed": allowed, "help": text, "methods": methods})


@dataclass(frozen=True)
class Settings:
    """A default of None is chosen from the method and the data."""

    features: tuple[str, ...] = _option(AUTO, Several(FEATURES), "What the board computes from a window first.")
    frame: int | None = _option(None, _COUNT, "Readings in one frame of a spectrum: a power of two.")
    bands: int | None = _option(None, _COUNT, "Frequency bands of a spectrum, for each channel.")
    level: bool | None = _option(None, bool, "Let the features show the readings' level, which includes their offset.")
    turn: float | None = _option(None, Span(0, 180, "[]"), "Degrees by which a sensor of three axes may sit otherwise.")

    reject: bool = _option(False, bool, "Add the answer `unknown`, for what is unlike the training data.")
    false_alarms: float | None = _option(None, Span(0, 0.5, "(]"), "Share of usual samples that may raise an alarm.")
    normal: tuple[str, ...] = _option((), str, "For the task anomaly: the labels that are normal. Others are faults.")

    hidden: tuple[int, ...] = _option((32,), tuple, "Neurons in each hidden layer, such as 64,32; 0 for none.")
    activation: str = _option("relu", TRAINABLE, "Activation of the hidden layers.")
    output_activation: str = _option("identity", ("same", *TRAINABLE), "Activation of the last layer.")
    alpha: float | None = _option(None, _GAIN, "Input gain of symmetric-sigmoid, gaussian; slope of leaky-relu, elu.")
    beta: float | None = _option(None, _GAIN, "Output gain of symmetric-sigmoid, gaussian and elu.")
    bias: bool = _option(True, bool, "Give every neuron a bias.")
    loss: str | None = _option(None, ("cross-entropy", "squared"), "What training minimises.")
    init: str = _option("glorot", ("glorot", "uniform", "nguyen-widrow"), "How the first weights are drawn.")
    scaling: str = _option("standard", ("standard", "range"), "Centre the inputs, or only divide them by their range.")
    shared_scale: bool | None = _option(None, bool, "Give all inputs one scale, as suits pixels.")
    seed: int = _option(0, Span(0, 2**63, kind=int), "The same seed gives the same model.")

    method: str = _option("adam", METHODS, "Minibatch Adam, online backprop, full-batch backprop or RPROP.")
    rate: float | None = _option(None, _POSITIVE, "Learning rate.", ("adam", *_BACKPROP))
    momentum: float = _option(0.9, _SHARE, "Share of the last change that carries on.", ("adam", *_BACKPROP))
    beta2: float = _option(0.99, _SHARE, "Adam's memory for squared gradients.", ("adam",))
    weight_decay: float | None = _option(None, Span(0), "Pull of the weights toward zero.", ("adam",))
    l2: float | None = _option(None, Span(0), "Penalty on the squared weights, against the summed loss.", ("adam",))
    batch_size: int = _option(128, _COUNT, "Most samples per step.", ("adam",))
    shuffle: bool = _option(True, bool, "Take the samples in a new order each epoch.", ("adam", "backprop"))
    step_start: float = _option(0.1, _POSITIVE, "RPROP's first step.", ("rprop",))
    step_grow: float = _option(1.2, Span(1, ends="()"), "A step's factor while its gradient's sign holds.", ("rprop",))
    step_shrink: float = _option(0.5, Span(0, 1, "()"), "A step's factor when the sign flips.", ("rprop",))
    step_min: float = _option(1e-6, _POSITIVE, "RPROP's smallest step.", ("rprop",))
    step_max: float = _option(50.0, _POSITIVE, "RPROP's largest step.", ("rprop",))

    epochs: int | None = _option(None, _COUNT, "Most passes over the data. Without it, cross-validation chooses.")
    target_error: float | None = _option(None, Span(0), "Stop when the mean squared error falls below this.")
    min_change: float | None = _option(None, Span(0), "Stop when the error moves less than this in --patience epochs.")
    validation: float = _option(0.0, _SHARE, "Set this share of the training data aside; stop when its loss is lowest.")
    patience: int = _option(20, _COUNT, "Epochs that --min-change and --validation wait.")

    smoothing: float | None = _option(None, _SHARE, "Share of each class target spread over all classes.")
    sparsity: float | None = _option(None, Span(0), "Penalty on ReLU outputs: more zeros, fewer cycles.")
    temperature: float | None = _option(None, _GAIN, "Divide the last layer by this at the end; below 1 is surer.")
    balance: bool | None = _option(None, bool, "Repeat the samples of rare classes.")
    augment: str | None = _option(None, ("none", "jitter", *DISTORTIONS), "Vary the samples anew each epoch.")
    distill: tuple[int, ...] = _option((), tuple, "Train a teacher with these hidden layers first, and learn from it.")
    format: str = _option("q15", tuple(FORMATS), "Train for 16-, 8- or 4-bit weights.")


PRESETS: dict[str, dict[str, Any]] = {
    "classic": {
        "method": "backprop",
        "activation": "sigmoid",
        "output_activation": "same",
        "bias": False,
        "loss": "squared",
        "init": "uniform",
        "scaling": "range",
        "momentum": 0.7,
        "target_error": 0.01,
        "balance": False,
    },
    "opencv": {
        "method": "rprop",
        "activation": "symmetric-sigmoid",
        "output_activation": "same",
        "loss": "squared",
        "init": "nguyen-widrow",
        "rate": 0.1,
        "momentum": 0.1,
        "epochs": 1000,
        "min_change": 0.01,
        "balance": False,
    },
}
_RULES = {option.name: option.metadata for option in fields(Settings)}


def choose(options: Mapping[str, Any], preset: str | None = None, earlier: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Checks the options and lays them over the preset's and an earlier run's. `Settings(**result)` is valid."""
    if preset is not None and preset not in PRESETS:
        raise MlptoolError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    given = {name: _checked(name, value) for name, value in options.items() if value is not None}
    inherited = {name: _checked(name, value) for name, value in earlier.items()} | PRESETS.get(preset or "", {})
    if (
        "method" in given
        and given["method"] != inherited.get("method")
        and "adam" in (given["method"], earlier.get("method"))
    ):
        inherited = {name: value for name, value in inherited.items() if name not in ("rate", "momentum")}
    settings = Settings(**inherited | given)
    for name in given:
        if settings.method not in _RULES[name]["methods"]:
            raise MlptoolError(f"{name} has no meaning for the method {settings.method}")
    for name in "alpha", "beta":
        takers = [taker for taker in TRAINABLE if getattr(ACTIVATIONS[taker], name) is not None]
        if name in given and not {settings.activation, settings.output_activation} & set(takers):
            raise MlptoolError(f"{name} has a meaning only for the activations {', '.join(takers)}")
    if "leaky-relu" in (settings.activation, settings.output_activation) and (settings.alpha or 0) >= 1:
        raise MlptoolError(f"alpha, the slope of leaky-relu, must be below 1, not {settings.alpha}")
    if given.get("sparsity") and settings.activation != "relu":
        raise MlptoolError("sparsity has a meaning only for the activation relu")
    if (alone := {*AUTO, *TIME_DELAY} & set(settings.features)) and len(settings.features) > 1:
        raise MlptoolError(f"the features {min(alone)} cannot go with others")
    if {"spectrum", "mel"} <= set(settings.features):
        raise MlptoolError("mel is a spectrum too; give only one of these features")
    for name in "frame", "bands":
        if name in given and not {"auto", "spectrum", "mel", "time-delay"} & set(settings.features):
            raise MlptoolError(f"{name} has a meaning only for the features spectrum and mel")
    if not settings.step_min <= settings.step_start <= settings.step_max:
        raise MlptoolError("step_start must lie between step_min and step_max")
    return inherited | given


def _checked(name: str, value: Any) -> Any:
    if name not in _RULES:
        hint = "".join(f"; did you mean {match}?" for match in get_close_matches(name, _RULES, 1))
        raise MlptoolError(f"there is no training option {name!r}{hint}")
    allowed = _RULES[name]["allowed"]
    if isinstance(allowed, Span):
        if allowed.holds(value):
            return allowed.kind(value)
        wanted = str(allowed)
    elif isinstance(allowed, Several):
        if words := allowed.among(value):
            return words
        wanted = f"one or more of {', '.join(allowed.words)}"
    elif isinstance(allowed, tuple):
        if (word := str(value).replace("_", "-")) in allowed:
            return word
        wanted = f"one of {', '.join(allowed)}"
    elif allowed is str:
        parts = value.split(",") if isinstance(value, str) else value if hasattr(value, "__iter__") else [value]
        return tuple(str(part).strip() for part in parts)
    elif allowed is bool:
        if value in (True, False):
            return bool(value)
        wanted = "True or False"
    else:
        sizes = tuple(value) if hasattr(value, "__iter__") else (value,)
        if all(_COUNT.holds(size) for size in sizes):
            return tuple(map(int, sizes))
        wanted = "layer sizes of at least 1"
    raise MlptoolError(f"{name} must be {wanted}, not {value!r}")
