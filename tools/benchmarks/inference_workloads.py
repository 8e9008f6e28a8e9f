"""The networks that the inference benchmark trains."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets

import mlptool
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.model.float_model import Model

SHAPES = (
    *("1-1", "2-3-1", "3-8-2", "7-13-5", "31-17-3", "16-72-10", "64-2", "97-101-11"),
    *("1000-1", "1-1000-1", "1000-3-1000", "16" + "-23" * 8 + "-4"),
)


@dataclass(frozen=True)
class TrainedNetwork:
    name: str
    model: Model
    x: Array  # not trained on


def _trained(
    name: str, x: Array, y: Array, hidden: tuple[int, ...], activation: str = "relu", *, usual_penalty: bool
) -> TrainedNetwork:
    """The usual penalty leaves neurons idle, which an export drops and the peers still run."""
    held_out = np.arange(len(x)) % 5 == 0
    penalty: dict[str, Any] = {} if usual_penalty else {"l2": 0, "weight_decay": 0.01}
    model = mlptool.train(x[~held_out], y[~held_out], hidden=hidden, activation=activation, **penalty)
    return TrainedNetwork(name, model, x[held_out])


def data_sets(mnist: Path | None, letters: Path | None, usual_penalty: bool) -> Iterator[TrainedNetwork]:
    """Those that scikit-learn ships, and two that the user has fetched."""
    trained = partial(_trained, usual_penalty=usual_penalty)
    pixels, digit = datasets.load_digits(return_X_y=True)
    pixels = pixels.astype(np.uint8)  # as a board has them
    yield trained("digits", pixels, digit, (32,))
    yield trained("bitmap", pixels >= 8, digit, (32,), "sigmoid")
    if mnist:
        images = read_training_data(mnist)[0]
        yield trained("mnist", images.x, images.y, (64,))
    if letters:
        table = read_training_data(letters)[0]
        yield trained("letters", table.x.astype(np.uint8), table.y, (100, 100), "tanh")
    wine, cultivar = datasets.load_wine(return_X_y=True)
    yield trained("wine", wine, cultivar, (16,))
    yield trained("light digits", 16 - pixels, digit, (32,))
    cells, diagnosis = datasets.load_breast_cancer(return_X_y=True)
    yield trained("cancer", cells, diagnosis, (24, 12))


def odd_shapes() -> Iterator[TrainedNetwork]:
    """Signed inputs with no zeros, and networks that have barely begun to learn noise."""
    random = np.random.default_rng(0)
    for shape in SHAPES:
        sizes = [int(size) for size in shape.split("-")]
        x, y = random.normal(size=(64, sizes[0])), random.normal(size=(64, sizes[-1]))
        for activation in ("relu", "tanh")[: 1 + (len(sizes) > 2)]:
            model = mlptool.train(x, y, hidden=tuple(sizes[1:-1]), activation=activation, epochs=1)
            yield TrainedNetwork(f"{shape} {activation}" if len(sizes) > 2 else shape, model, x[:8])
