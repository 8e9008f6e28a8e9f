"""What training chooses when it is given no options."""

from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV

from mlptool_trainer.data.arrays.in_memory import as_dataset
from mlptool_trainer.learning.defaults import complete
from mlptool_trainer.learning.loop import STOPPED
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.training import train, train_on
from support.training_data import digits, score


def accuracy(model, x, y):
    return model.accuracy(model.outputs(x), y)


def noisy_line(count=150):
    random = np.random.default_rng(0)
    x = random.normal(size=(count, 6))
    return x, x[:, 0] + random.normal(size=count)


def test_a_small_noisy_table_is_learned_as_well_as_by_a_line():
    x, y = load_diabetes(return_X_y=True)
    ours = accuracy(train(x[::2], y[::2], regression=True), x[1::2], y[1::2])
    assert ours > RidgeCV().fit(x[::2], y[::2]).score(x[1::2], y[1::2]) - 0.025


@pytest.mark.slow
def test_nothing_is_learned_from_noise():
    random = np.random.default_rng(0)
    x, new = random.normal(size=(2, 200, 10))
    assert train(x, random.normal(size=200)).predict(new).std() < 0.2
    model = train(x, random.integers(2, size=200))
    assert np.abs(model.probabilities(model.outputs(new)) - 0.5).mean() < 0.12


def test_a_wide_table_with_few_rows():
    random = np.random.default_rng(0)
    y = np.arange(560) % 2
    x = random.normal(size=(560, 150)) + 0.8 * y[:, None] * (np.arange(150) < 20)
    assert accuracy(train(x[:60], y[:60]), x[60:], y[60:]) > 0.85


@pytest.mark.parametrize("copies", [1, 20])
def test_a_truth_table_is_learned_by_heart(copies):
    x = np.tile(list(product([0, 1], repeat=4)), (copies, 1))
    assert accuracy(train(x, x.sum(axis=1) % 2), x, x.sum(axis=1) % 2) == 1


def test_given_options_are_kept_and_the_choice_can_be_repeated():
    x, y = noisy_line()
    model = train(x, y, l2=0.5, hidden=4)
    assert model.settings["l2"] == 0.5 and "--l2" not in model.stop_reason
    assert f"--epochs {len(model.history['training error'])}" in model.stop_reason
    assert np.array_equal(train(x, y, **model.settings).outputs(x), model.outputs(x))


def test_given_epochs_mean_a_single_run():
    steps = []
    train(*noisy_line(), epochs=7, progress=lambda done, _: steps.append(done))
    assert steps == pytest.approx(np.arange(1, 8) / 7)


def test_resuming_does_not_overfit_what_tuning_held_back():
    x, y = noisy_line(2150)
    first = train(x[:150], y[:150])
    second = train(x[:150], y[:150], resume=first)
    assert accuracy(second, x[150:], y[150:]) > accuracy(first, x[150:], y[150:]) - 0.05


def test_stopping_while_settings_are_chosen_gives_a_model_all_the_same():
    def press(done, remark):
        if done > 0.15 and remark == "choosing settings":
            raise KeyboardInterrupt

    learn, test = digits()
    model = train(learn.x, learn.y, progress=press, format="q7")
    assert (model.stop_reason, model.number_format) == ("interrupted", "q7") and score(model, test) > 0.9
    assert np.array_equal(model.input_high, learn.x.max(axis=0)) and model.layers[0].sum_range
    assert train_on(learn, {}, stop=lambda: True).stop_reason == STOPPED


def test_pictures_whose_exact_place_tells_the_class_are_not_distorted():
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    x = random.normal(100, 10, (400, 16, 16))
    x[np.arange(400), 2, 2 + y] += 100
    model = train(x[:200].astype(np.uint8), y[:200], hidden=8)
    assert model.settings["augment"] != "affine" and accuracy(model, x[200:], y[200:]) == 1


@pytest.mark.slow
def test_shapes_that_wander_are_distorted():
    random = np.random.default_rng(0)
    y, (rows, columns) = np.arange(60) % 2, np.indices((16, 16))
    down, across = rows - random.normal(7.5, 1.2, (60, 1, 1)), columns - random.normal(7.5, 1.2, (60, 1, 1))
    radius = np.hypot(down, across) - (3 + 0.7 * y)[:, None, None]
    assert train(np.exp(-(radius**2)) * random.uniform(0.5, 1, (60, 1, 1)), y).settings["augment"] == "affine"


def test_a_rare_flag_beside_columns_that_look_like_pixels_counts():
    random = np.random.default_rng(0)
    y = np.arange(1000) % 40 == 0
    x = np.column_stack([random.integers(0, 4096, (1000, 20)), y])
    assert accuracy(train(x[:600], y[:600], hidden=8), x[600:], y[600:]) == 1


@pytest.mark.parametrize(
    "options", [{"epochs": 50}, {"l2": 1}, {"augment": "elastic"}, {"method": "rprop"}, {"method": "backprop"}], ids=str
)
def test_no_default_jumps_with_the_number_of_samples(options):
    counts = np.geomspace(1000, 100_000, 100).astype(int)
    data = as_dataset(np.zeros((counts[-1], 6, 6), np.uint8), np.arange(counts[-1]) % 2)
    rows = [complete(Settings(**options), data.take(slice(count)), "identity") for count in counts]
    assert len({row.augment for row in rows}) == 1
    for name in "epochs", "rate", "weight_decay", "sparsity", "smoothing":
        values = np.array([getattr(row, name) for row in rows], float)
        assert np.abs(np.diff(values)).max() <= 0.15 * values.max(), name
