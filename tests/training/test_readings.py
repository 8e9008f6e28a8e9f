"""Offsets, wild readings and arrays in the wrong form."""

import numpy as np
import pytest

import mlptool
from support.knowing import blobs


def swings(size, offset, noise, seed=0):
    random, y = np.random.default_rng(seed), np.arange(120) % 2
    phases = np.outer(0.25 + 0.75 * y, np.arange(64))[..., None] + random.uniform(0, 7, (120, 1, np.size(offset)))
    return random.normal(size * np.sin(phases) + offset, noise), y


def accuracy_in_integers(model, x, y):
    fixed = mlptool.quantize(model)
    return np.mean(model.labels[fixed.run(fixed.encode(x)).argmax(axis=1)] == y)


@pytest.mark.parametrize(
    ("size", "noise", "offset", "later", "decimals"),
    [(0.05, 0.005, (0, 0, 1), (0.7, 0.7, -0.2), 4), (600, 50, 31_500, 45_000, 0), (0.01, 0.002, 3.3, 4.0, 4)],
)
def test_a_model_that_ignores_offsets_hears_under_one(size, noise, offset, later, decimals):
    x, y = swings(size, offset, noise)
    model = mlptool.train(x.round(decimals), y, features="spectrum", epochs=20)
    assert accuracy_in_integers(model, swings(size, later, noise, seed=1)[0].round(decimals), y) > 0.95


def test_a_signed_sensors_whole_numbers_pass_as_they_are():
    x, y = swings(9000, (0, 0, 16_384), 50)
    assert mlptool.quantize(mlptool.train(x.round(), y, features="spectrum", epochs=1)).encoding.is_raw


@pytest.mark.parametrize("features", ["spectrum", "raw", None])
def test_wild_readings_do_no_harm(features):
    x, y = swings(0.5, 0, 0.05) if features else blobs(inputs=1)
    spoiled = x.copy()
    spoiled.reshape(len(x), -1)[[7, 50], 0] = 4294967.295, -999
    clean, model = (mlptool.train(each, y, features=features, epochs=40) for each in (x, spoiled))
    assert accuracy_in_integers(model, x, y) >= accuracy_in_integers(clean, x, y) - 0.03


def test_a_rare_class_of_large_readings_is_no_glitch():
    x, y = blobs(300)
    x[:6], y[:6] = x[:6] + 5000, 3
    assert (mlptool.train(x, y, epochs=40).predict(x[:6]) == 3).all()


def test_windows_are_not_taken_for_pictures_and_must_keep_their_layout():
    x, y = swings(1, (0, 0, 1), 0.1)
    model = mlptool.train(x, y, epochs=5)
    assert (model.sample_format.window, model.sample_format.image_shape) == (64, None)
    for call in model.predict, mlptool.quantize(model).encode, lambda x: mlptool.train(x, y):
        with pytest.raises(mlptool.MlptoolError, match="readings x channels"):
            call(x.transpose(0, 2, 1))


def test_sound_must_keep_its_scale():
    x, y = np.random.default_rng(0).normal(0, 3000, (20, 2000)).round(), np.arange(20) % 2
    for learned, given in (x, x / 32768), (x / 32768, x):
        model = mlptool.train(learned, y, sample_rate=8000, epochs=1)
        assert len(model.predict(learned)) == len(model.predict(0 * learned)) == 20
        with pytest.raises(mlptool.MlptoolError, match="32768"):
            model.predict(given)
