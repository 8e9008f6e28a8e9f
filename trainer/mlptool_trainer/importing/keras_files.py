"""Keras's two containers, .h5 and .keras, of versions 2 and 3: where each keeps the layers and their weights."""

import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

import h5py
import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.chain import follow
from mlptool_trainer.importing.draft import Draft
from mlptool_trainer.importing.graph import damaged
from mlptool_trainer.importing.keras_layers import Entry, Weights, keras_graph
from mlptool_trainer.model.limits import MAX_LAYERS, MAX_MODEL_BYTES, MAX_NEURONS, MAX_WEIGHTS

MAX_DESCRIPTION_BYTES = 1 << 23
MAX_NUMBERS = MAX_WEIGHTS + 5 * MAX_LAYERS * MAX_NEURONS  # with a bias and a batch norm for each neuron
LAYER_FOLDERS = ("layers", "_layer_checkpoint_dependencies")  # the second until Keras 2.13
VALUE_LOSSES = re.compile("mse|mae|mape|msle|mean.?(squared|absolute)|huber|log.?cosh", re.IGNORECASE)
_DAMAGE = (
    *(OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)

Place = tuple[str, ...]  # a path in an HDF5 file


def read_h5(content: bytes) -> Draft:
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            if "model_config" not in file.attrs:
                raise MlptoolError("has no description of a Keras model; save it with model.save, not save_weights")
            training = _description(file.attrs.get("training_config", "{}"))
            weights = _NamedWeights(_Store(file), None)
            return _draft(_description(file.attrs["model_config"]), weights, file.attrs["keras_version"], training)
    except _DAMAGE as error:
        raise damaged("Keras .h5 file", error) from error


def read_keras_archive(content: bytes) -> Draft:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "config.json" not in archive.namelist():
                raise MlptoolError("is a zip file, but not a Keras model")
            model = _description(_member(archive, "config.json", MAX_DESCRIPTION_BYTES))
            version = _description(_member(archive, "metadata.json", MAX_DESCRIPTION_BYTES))["keras_version"]
            with h5py.File(io.BytesIO(_member(archive, "model.weights.h5", MAX_MODEL_BYTES)), "r") as file:
                weights = _NumberedWeights(_Store(file), lambda: ())
                return _draft(model, weights, version, model.get("compile_config") or {})
    except _DAMAGE as error:
        raise damaged(".keras file", error) from error


def _draft(model: Entry, weights: Weights, version: str | bytes, training: dict[str, Any]) -> Draft:
    draft = follow(keras_graph(model, weights, int(_text(version).partition(".")[0])))
    if VALUE_LOSSES.search(json.dumps(training.get("loss"))):
        draft.likely_task = "regression"
    return draft


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    if archive.getinfo(name).file_size > most:
        raise MlptoolError(f"its {name} is larger than {most >> 20} MB, the limit")
    with archive.open(name) as file:
        return file.read(most)


def _description(text: str | bytes) -> Any:
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise MlptoolError(f"its description is larger than {MAX_DESCRIPTION_BYTES >> 20} MB, the limit")
    return json.loads(text)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


class _Store:
    """The arrays that lie in the file itself. HDF5 can also point into other files, which is never followed."""

    def __init__(self, file: h5py.File) -> None:
        self.items: dict[Place, Any] = {}
        self.numbers = 0
        file.visititems(self._note)  # it follows no link that leaves the file

    def _note(self, path: str, item: Any) -> None:
        self.items[tuple(re.split(r"[/\\]", path))] = item  # on Windows, some versions wrote backslashes

    def read(self, place: Place) -> Array:
        array = self.items[place]
        if array.external or array.is_virtual or array.dtype.kind != "f":
            raise MlptoolError("has weights that are not floats, or are kept in another file")
        self.numbers += array.size
        if self.numbers > MAX_NUMBERS:
            raise MlptoolError(f"the network has more than {MAX_WEIGHTS:,} weights, the limit")
        return np.asarray(array[()])


class _NamedWeights:
    """In an .h5 file, each layer of the outermost model has a group, which lists the names of all weights within."""

    def __init__(self, store: _Store, places: list[Place] | None) -> None:
        self.store, self.places = store, places  # those not yet taken, in a model within a model

    def of_model(self, entry: Entry) -> Weights:
        return self if self.places is not None else _NamedWeights(self.store, self._listed(entry))

    def of_layer(self, entry: Entry, names: list[str]) -> list[Array]:
        places, arrays = self._listed(entry) if self.places is None else self.places, []
        for name in names:
            fitting = [place for place in places if re.fullmatch(rf"{name}(_\d+)?(:\d+)?", place[-1])]
            # Not every version puts the layer's name before the weight's. Then they are in the order of the layers.
            own = [place for place in fitting if place[-2] == entry["config"]["name"]] or fitting
            if not own:
                raise ValueError(f"a layer has no {name}")
            places.remove(own[0])
            arrays.append(self.store.read(own[0]))
        return arrays

    def _listed(self, entry: Entry) -> list[Place]:
        group = ("model_weights", *entry["config"]["name"].split("/"))
        return [(*group, *_text(name).split("/")) for name in self.store.items[group].attrs["weight_names"]]


class _NumberedWeights:
    """In a .keras file, a layer's folder is named after its class: dense, dense_1 and so on. Some versions skip
    numbers, so only the order counts."""

    def __init__(self, store: _Store, place: Callable[[], Place]) -> None:
        self.store, self.place = store, cache(place)  # a model without weights has no folder, so look it up lazily
        self.taken: Counter[str] = Counter()

    def of_model(self, entry: Entry) -> Weights:
        return _NumberedWeights(self.store, lambda: self._next_folder(entry))

    def of_layer(self, entry: Entry, names: list[str]) -> list[Array]:
        folder = self._next_folder(entry)
        return [self.store.read((*folder, "vars", str(number))) for number in range(len(names))]

    def _next_folder(self, entry: Entry) -> Place:
        kind, own = entry["class_name"].lower(), self.place()
        folders: dict[int, Place] = {}
        for place, item in self.store.items.items():
            if isinstance(item, h5py.Dataset) and place[: len(own)] == own and place[len(own)] in LAYER_FOLDERS:
                name, number = re.split(r"(?=\d*$)", place[len(own) + 1].replace("_", ""), maxsplit=1)
                if name == kind:
                    folders[int(number or 0)] = place[: len(own) + 2]
        self.taken[kind] += 1
        return folders[sorted(folders)[self.taken[kind] - 1]]
