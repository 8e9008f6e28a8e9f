"""The model file, and the migrations from its earlier versions. docs/internals/formats.md describes it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import PREFIX, FrontEnd
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.archive import ArchiveKind, Header
from mlptool_trainer.model.clusters import Clusters
from mlptool_trainer.model.contents import PER_INPUT, PER_OUTPUT, Layer, ModelContents
from mlptool_trainer.model.events import EventRule
from mlptool_trainer.model.limits import MAX_MODEL_BYTES, check_sizes
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import task_from_json
from mlptool_trainer.model.time_delay import TimeDelay
from mlptool_trainer.model.zeros import ZeroPattern

DEFAULT_MODEL = Path("model.npz")
MODEL_FILE = ArchiveKind("model", version=3, max_bytes=MAX_MODEL_BYTES)
C_SUFFIXES = (".h", ".hh", ".hpp", ".c", ".cc", ".cpp", ".cxx", ".ino", ".inc")
FOREIGN_SUFFIXES = (".tflite", ".h5", ".keras", ".onnx", ".xml", ".yml", ".yaml", ".json", *C_SUFFIXES)
FEWEST_PIXELS = 16  # fewer columns than this are a sensor's, whatever their range


def write_model(model: ModelContents, path: Path) -> None:
    zeros = {f"zeros_{index}": layer.zeros.table() for index, layer in model.named_layers.items() if layer.zeros}
    MODEL_FILE.write(path, _header(model), model.arrays() | zeros)


def _layer_entry(layer: Layer) -> Header:
    return {"activation": asdict(layer.activation), "sum_range": layer.sum_range, "zero_share": layer.zero_share}


def _header(model: ModelContents) -> Header:
    sliding = model.time_delay
    return {
        "layers": [*map(_layer_entry, model.layers)],
        "time_delay": sliding and vars(sliding) | {"layers": [*map(_layer_entry, sliding.layers)]},
        "events": model.events and asdict(model.events),
        **model.task.to_json(),
        "whole_inputs": bool(model.whole_inputs),
        "byte_inputs": bool(model.byte_inputs),
        "front_end": model.front_end and model.front_end.record()[0],
        "clusters": model.clusters and model.clusters.to_json(),
        "number_format": model.number_format,
        "sample_format": model.sample_format.to_json(),
        "history": dict(model.history),
        "settings": dict(model.settings),
        "stop_reason": model.stop_reason,
        "feature_choice": model.feature_choice,
    }


def read_model(path: Path) -> ModelContents:
    if not path.exists():
        raise MlptoolError(f"there is no {path}; make a model with `mlptool train` or `mlptool import`")
    if path.suffix.lower() in FOREIGN_SUFFIXES and not MODEL_FILE.recognises(path):
        raise MlptoolError(f"{path} is not an mlptool model file; convert it with `mlptool import`")
    with MODEL_FILE.read(path) as (header, arrays):
        return _model_from(header, arrays)


def _model_from(header: Header, arrays: dict[str, Array]) -> ModelContents:
    """Takes a header of any version. What does not fit together raises ValueError."""
    if any(array.dtype.kind != "f" for name, array in arrays.items() if not name.startswith(PREFIX)):
        raise ValueError("an array is not of floats")
    for version in range(header["version"], MODEL_FILE.version):
        header = MIGRATIONS[version](header, arrays)
    vectors: dict[str, Any] = {name: arrays[name] for name in (*PER_INPUT, *PER_OUTPUT)}
    model = ModelContents(
        layers=tuple(_layer(entry, str(index), arrays) for index, entry in enumerate(header["layers"])),
        task=task_from_json(header),
        whole_inputs=bool(header["whole_inputs"]),
        byte_inputs=bool(header["byte_inputs"]),
        front_end=header["front_end"] and FrontEnd.from_record(header["front_end"], arrays),
        time_delay=_time_delay(header["time_delay"], arrays) if header.get("time_delay") else None,
        events=_event_rule(header["events"]) if header.get("events") else None,
        clusters=Clusters.from_json(header["clusters"], arrays) if header["clusters"] else None,
        number_format=header["number_format"],
        sample_format=SampleFormat.from_json(header["sample_format"]),
        history={title: tuple(map(float, curve)) for title, curve in header["history"].items()},
        settings=dict(header["settings"]),
        stop_reason=str(header["stop_reason"]),
        feature_choice=str(header.get("feature_choice", "")),
        **vectors,
    )
    if model.layers:
        check_sizes(model.sizes)
    if not model.is_sound():
        raise ValueError("its parts do not fit together")
    return model


def _layer(entry: dict[str, Any], index: str, arrays: dict[str, Array]) -> Layer:
    seen, zeros = entry["sum_range"], arrays.get(f"zeros_{index}")
    return Layer(
        weights=arrays[f"weights_{index}"],
        bias=arrays[f"bias_{index}"],
        activation=Activation(**entry["activation"]),
        sum_range=None if seen is None else (float(seen[0]), float(seen[1])),
        zero_share=float(entry["zero_share"]),
        steps=arrays.get(f"steps_{index}"),
        zeros=None if zeros is None else ZeroPattern.from_table(zeros),
    )


def _time_delay(entry: Header, arrays: dict[str, Array]) -> TimeDelay:
    layers = tuple(_layer(each, f"time_{index}", arrays) for index, each in enumerate(entry["layers"]))
    strides, means = tuple(map(int, entry["strides"])), tuple(map(float, entry.get("means", ())))
    return TimeDelay(max(int(entry["width"]), 1), layers, strides, tuple(entry["pooling"]), means)


def _event_rule(entry: Header) -> EventRule:
    background = tuple(map(int, entry["background"]))
    return EventRule(background, float(entry["threshold"]), int(entry["settle"]), int(entry["rest"]))


def _from_version_1(header: Header, arrays: dict[str, Array]) -> Header:
    """Version 1 did not name the task, nor say whether the data came as bytes. It had no features.

    Pictures did. So, in all likelihood, did many columns that span exactly one bit or one byte."""
    low, high = arrays["input_low"], arrays["input_high"]
    pictures = header["sample_format"]["image_shape"] is not None and low.min() >= 0 and high.max() <= 255
    full_range = len(low) >= FEWEST_PIXELS and low.min() == 0 and high.max() in (1, 255)
    return header | {
        "task": "regression" if header["labels"] is None else "classification",
        "front_end": None,
        "byte_inputs": header["whole_inputs"] and (pictures or full_range),
    }


def _from_version_2(header: Header, _arrays: dict[str, Array]) -> Header:
    """Version 2 could avoid only one cluster of each class, that of silence."""
    clusters = header.get("clusters")
    return header | {"clusters": clusters and clusters | {"avoided": int(clusters["has_silence"])}}


MIGRATIONS = {1: _from_version_1, 2: _from_version_2}  # each turns a header of its version into one of the next
