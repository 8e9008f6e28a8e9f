"""Training for 8 and 4 bits, augmentation and distillation."""

import numpy as np
import pytest

import mlptool
from mlptool_trainer.learning.augment import Augmenter
from mlptool_trainer.learning.settings import METHODS
from mlptool_trainer.learning.training import train
from support.training_data import digits, score


def integer_accuracy(model, number_format, data):
    fixed = mlptool.quantize(model, number_format)
    return model.accuracy(fixed.decode(fixed.run(fixed.encode(data.x))), data.y)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("number_format", "low", "high"), [("q7", -127, 127), ("q4", -8, 7)])
def test_weights_lie_on_the_grid_and_the_export_keeps_the_accuracy(number_format, low, high, method):
    learn, test = digits()
    model = train(learn.x, learn.y, format=number_format, method=method, epochs=10 if method == "backprop" else 200)
    for layer in model.layers:
        codes = np.rint(layer.weights / layer.steps)
        assert np.array_equal(codes * layer.steps, layer.weights) and low <= codes.min() and codes.max() <= high
    assert score(model, test) > 0.93
    assert integer_accuracy(model, number_format, test) == pytest.approx(score(model, test), abs=0.003)


@pytest.mark.parametrize("whole", [False, True])
def test_a_table_of_unlike_columns_keeps_its_accuracy_too(whole):
    learn, test = digits()
    units = np.random.default_rng(0).choice([1, 7, 200] if whole else [1e-3, 0.7, 200], 64)
    model = train(learn.x * units, learn.y, format="q4", epochs=100)
    fixed, outputs = mlptool.quantize(model), model.outputs(test.x * units)
    assert np.abs(fixed.decode(fixed.run(fixed.encode(test.x * units))) - outputs).max() < 0.02 * np.ptp(outputs)


def test_training_for_four_bits_beats_rounding_afterwards():
    learn = digits()[0]
    rounded, trained = (train(learn.x, learn.y, hidden=6, epochs=200, format=name) for name in ("q15", "q4"))
    assert integer_accuracy(trained, "q4", learn) > integer_accuracy(rounded, "q4", learn)


def test_an_early_stop_still_trains_on_the_grid():
    model = train(digits()[0].x, digits()[0].y, preset="opencv", format="q4")
    plain = train(digits()[0].x, digits()[0].y, preset="opencv")
    assert len(model.history["training error"]) > len(plain.history["training error"])
    assert score(model, digits()[1]) > 0.93


@pytest.mark.parametrize("elastic", [False, True])
def test_distortion_moves_the_ink_a_little_and_keeps_the_background(elastic):
    image = np.full((12, 20), 200, np.uint8)
    image[4:8, 8:12] = 0
    images = np.tile(image.ravel(), (333, 1))
    moved = Augmenter((12, 20), images, elastic, np.random.default_rng(0))(images).reshape(-1, 12, 20)
    ink = 200 - moved
    assert moved.min() >= 0 and moved.max() <= 200 and np.abs(ink[:, :, 0]).max() < 0.01
    assert ink.sum(axis=(1, 2)).mean() == pytest.approx(16 * 200, rel=0.15)
    columns = ink.sum(axis=1) @ np.arange(20) / ink.sum(axis=(1, 2))
    assert columns.mean() == pytest.approx(9.5, abs=0.6) and 0.3 < columns.std() < 1.5


@pytest.mark.slow
def test_augmentation_helps_with_few_images():
    few, test = digits()[0].take(slice(100)), digits()[1]
    plain, distorted = (train(few.x.reshape(-1, 8, 8), few.y, augment=kind) for kind in ("none", "affine"))
    assert score(distorted, test) > score(plain, test)


def test_a_teacher_passes_on_what_it_learned():
    """On pure noise a teacher of one neuron learns next to nothing, so its student stays unsure of the labels."""
    random = np.random.default_rng(0)
    x, y = random.normal(size=(300, 20)), random.integers(6, size=300)
    models = (train(x, y, distill=sizes, epochs=300, smoothing=0) for sizes in ((), (1,), (256,)))
    alone, narrow, wide = (model.probabilities(model.outputs(x))[np.arange(300), y].mean() for model in models)
    assert narrow < 0.5 < 0.85 < min(alone, wide)


def test_distilling_values():
    x = np.linspace(0, 6, 400)
    np.testing.assert_allclose(
        train(x, 100 * np.sin(x), distill=(64, 64), epochs=1000).predict(x), 100 * np.sin(x), atol=15
    )
