import numpy as np
import pytest

import mlptool
from mlptool_trainer.data.arrays.in_memory import as_dataset
from mlptool_trainer.data.split import folds
from mlptool_trainer.errors import MlptoolError


def tones(count=120, window=64, channels=2, seed=0):
    """Three pitches at any phase."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 3
    phases = (0.4 + 0.7 * y)[:, None, None] * np.arange(window)[:, None] + random.uniform(0, 7, (count, 1, channels))
    return np.sin(phases) + random.normal(0, 0.3, phases.shape), y


@pytest.mark.parametrize("number_format", ["q15", "q7", "q4"])
def test_the_integer_model_takes_raw_windows(number_format):
    model = mlptool.train(*tones(), features="spectrum", frame=32, bands=8, epochs=60, format=number_format)
    assert (model.sample_length, model.sizes[0]) == (128, 16)
    x, y = tones(seed=1)
    fixed = mlptool.quantize(model)
    assert (fixed.run(fixed.encode(x)).argmax(axis=1) == y).all()


def test_raw_features_make_windows_without_a_front_end():
    raw = mlptool.train(*tones(), features="raw", epochs=1)
    assert (raw.front_end, raw.sample_format.window) == (None, 64)


def test_resuming_keeps_the_front_end(tmp_path):
    mlptool.train(*tones(), features=("spectrum", "raw"), epochs=2).save(tmp_path / "m.npz")
    first = mlptool.load(tmp_path / "m.npz")
    x, y = tones(seed=1)
    second = mlptool.train(2 * x.reshape(len(x), -1), y, resume=first, features="auto", epochs=2)
    assert np.array_equal(first.front_end.run(x.reshape(len(x), -1)), second.front_end.run(x.reshape(len(x), -1)))
    assert (second.front_end.high > first.front_end.high).all()
    with pytest.raises(MlptoolError, match="features cannot change"):
        mlptool.train(x, y, resume=first, features="raw")


def test_amounts_and_a_teacher():
    x, y = tones()
    model = mlptool.train(x, y + 0.5, features="spectrum", distill=(16,), epochs=100)
    assert model.accuracy(model.outputs(tones(seed=1)[0]), y + 0.5) > 0.9


def test_variations_stay_on_their_samples_side_of_a_fold():
    data = as_dataset(*tones(), windows=True)
    for learned, checked in folds(data.turned_into([data.x, data.x + 1]), 5, 0):
        assert len(checked)
        assert not set(learned % 120) & set(checked % 120)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "spectrum", "frame": 128}, "longer than the window"),
        ({"features": "spectrum", "frame": 48}, "frame must be one of"),
        ({"features": "spectrum", "bands": 33}, "at most 32 bands"),
        ({"features": "auto,raw"}, "cannot go with others"),
        ({"features": "spectra"}, "one or more of"),
        ({"features": "raw", "bands": 4}, "only for the features"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(MlptoolError, match=message):
        mlptool.train(*tones(), **options)


def test_features_need_windows():
    x, y = tones()
    with pytest.raises(MlptoolError, match="need windows"):
        mlptool.train(x[:, 0], y, features="spectrum")
