"""Saving and loading a model; docs/model-format.md describes the file."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mlptool_trainer.activations import KNOWN, Activation
from mlptool_trainer.archive import read_archive, write_archive
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.sample_format import SampleFormat
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.limits import MAX_MODEL_BYTES, check_sizes
from mlptool_trainer.model import NUMBER_FORMATS, Layer, Model

_PER_INPUT = ("input_scale", "input_offset", "input_low", "input_high")
_PER_OUTPUT = ("output_scale", "output_offset")


def save(model: Model, path: str | PathLike[str]) -> None:
    header = {
        "layers": [
            {"activation": asdict(layer.activation), "sum_range": layer.sum_range, "zero_share": layer.zero_share}
            for layer in model.layers
        ],
        "whole_inputs": bool(model.whole_inputs),
        "labels": None if model.labels is None else model.labels.tolist(),
        "softmax": model.softmax,
        "number_format": model.number_format,
        "sample_format": model.sample_format.to_json(),
        "history": dict(model.history),
        "settings": dict(model.settings),
        "stop_reason": model.stop_reason,
    }
    write_archive(Path(path), "model", header, model_arrays(model))


def model_arrays(model: Model) -> dict[str, Array]:
    arrays = {name: getattr(model, name) for name in (*_PER_INPUT, *_PER_OUTPUT)}
    for index, layer in enumerate(model.layers):
        arrays |= {f"weights_{index}": layer.weights, f"bias_{index}": layer.bias}
        if layer.steps is not None:
            arrays[f"steps_{index}"] = layer.steps
    return {name: np.ascontiguousarray(array, "<f8") for name, array in arrays.items()}


def load(path: str | PathLike[str]) -> Model:
    """Reads a model that `Model.save`, `mlptool train` or `mlptool import` wrote."""
    path = Path(path)
    if not path.exists():
        raise MlptoolError(f"there is no {path}; make a model with `mlptool train` or `mlptool import`")
    if path.suffix.lower() in (".onnx", ".xml", ".yml", ".yaml", ".json") and not is_model_file(path):
        raise MlptoolError(f"{path} is not an mlptool model file; convert it with `mlptool import`")
    with read_archive(path, "model", MAX_MODEL_BYTES) as (header, arrays):
        if any(array.dtype.kind != "f" for name, array in arrays.items() if name != "header"):
            raise ValueError("an array is not of floats")
        layers = tuple(_layer(entry, index, arrays) for index, entry in enumerate(header["layers"]))
        vectors: dict[str, Any] = {name: arrays[name] for name in (*_PER_INPUT, *_PER_OUTPUT)}
        model = Model(
            layers=layers,
            whole_inputs=bool(header["whole_inputs"]),
            labels=None if header["labels"] is None else np.array(header["labels"]),
            softmax=bool(header["softmax"]),
            number_format=header["number_format"],
            sample_format=SampleFormat.from_json(header["sample_format"]),
            history={title: tuple(map(float, curve)) for title, curve in header["history"].items()},
            settings=dict(header["settings"]),
            stop_reason=str(header["stop_reason"]),
            **vectors,
        )
        check_sizes(model.sizes)
        if not is_sound(model):
            raise ValueError("its parts do not fit together")
        return model


def is_sound(model: Model) -> bool:
    """Every array has the shape that the layer sizes call for, and every number is finite."""
    sizes = model.sizes
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_PER_INPUT, sizes[:1]) | dict.fromkeys(_PER_OUTPUT, sizes[-1:])
    scalars: list[float] = []
    for index, layer in enumerate(model.layers):
        shapes[f"weights_{index}"] = sizes[index : index + 2]
        shapes[f"bias_{index}"] = shapes[f"steps_{index}"] = (sizes[index + 1],)
        scalars += [layer.activation.alpha, layer.activation.beta, layer.zero_share, *(layer.sum_range or ())]
    return (
        all(array.shape == shapes[name] and np.isfinite(array).all() for name, array in model_arrays(model).items())
        and bool(np.isfinite(scalars).all() and (model.input_low <= model.input_high).all())
        and all(layer.activation.name in KNOWN for layer in model.layers)
        and (model.labels is None or model.labels.shape == sizes[-1:])
        and model.number_format in NUMBER_FORMATS
    )


def is_model_file(path: Path) -> bool:
    """By its first bytes, so that a damaged model or one from a later release counts too."""
    with path.open("rb") as file:
        return b'{"format": "mlptool model"' in file.read(512)


def _layer(entry: dict[str, Any], index: int, arrays: dict[str, Array]) -> Layer:
    seen = entry["sum_range"]
    return Layer(
        weights=arrays[f"weights_{index}"],
        bias=arrays[f"bias_{index}"],
        activation=Activation(**entry["activation"]),
        sum_range=None if seen is None else (float(seen[0]), float(seen[1])),
        zero_share=float(entry["zero_share"]),
        steps=arrays.get(f"steps_{index}"),
    )
