"""Made-up signals, each with a known best choice of features."""

import re
from pathlib import Path

import numpy as np
import pytest

import mlptool
from mlptool.fit.budget import Budget
from mlptool.fit.search import fit
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.learning.front_ends import choice
from mlptool_trainer.learning.training import train_on
from mlptool_trainer.model.sample_format import SampleFormat
from support.training_data import facts, refusal

WINDOW = 32
QUICK = {"epochs": 60, "l2": 1.0}


@pytest.fixture(autouse=True)
def short_trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(choice, "MOST_EPOCHS", 40)


def recorded(signal, recordings, windows, seed=0, window=WINDOW):
    """`signal(label, time, random)` gives one recording of one channel, to which noise is added."""
    random, time = np.random.default_rng(seed), np.arange(windows * window)
    y = np.repeat(range(3), recordings)
    x = np.array([signal(label, time, random) + random.normal(0, 0.5, len(time)) for label in y])
    groups, form = np.repeat(range(len(y)), windows), SampleFormat(window=window, step=window)
    return Dataset(x.reshape(-1, window), y[groups], recordings=groups, sample_format=form)


def tone_with_offset(label, time, random):
    return 0.6 * np.sin((1.2 + 0.35 * label) * time + random.uniform(0, 7)) + random.normal(0, 5)


def level(label, time, random):
    return 20 + 3 * label + 0 * time


def flicker(label, time, _random):
    return 3.0 * (time == 12 + label)


def bump_with_offset(label, time, random):
    return 2 * np.exp(-(((time % WINDOW - 8 - 8 * label) / 3) ** 2)) + random.normal(0, 5)


def nothing(_label, time, random):
    return random.normal() + 0 * time


@pytest.mark.parametrize(
    ("signal", "recordings", "windows", "words", "least"),
    [
        (tone_with_offset, 1, 50, "spectrum", 0.8),
        (tone_with_offset, 5, 10, "spectrum", 0.8),
        (bump_with_offset, 1, 30, "without the level, an outline", 0.95),
        (level, 4, 10, "with the level|raw", 0.99),
        (level, 1, 40, "with the level|raw", 0.99),
        (flicker, 40, 1, "raw", 0.95),
    ],
)
def test_the_choice_holds_on_new_recordings(signal, recordings, windows, words, least):
    model = train_on(recorded(signal, recordings, windows), QUICK)
    new = recorded(signal, 40, 1, seed=1)
    assert re.search(words, model.front_end.description if model.front_end else "raw")
    assert model.accuracy(model.outputs(new.x), new.y) > least
    assert ("one recording" in model.feature_choice or "Record each again" in model.feature_choice) == (recordings == 1)


def test_the_usual_features_stand_where_all_do_as_well():
    loud = recorded(lambda label, time, random: random.normal(0, 8**label, len(time)), 5, 10)
    assert train_on(loud, QUICK).front_end.names == ("statistics", "spectrum")


def test_offsets_alone_earn_no_score():
    model = train_on(recorded(nothing, 8, 6), QUICK)
    new = recorded(nothing, 100, 1, seed=1)
    assert model.accuracy(model.outputs(new.x), new.y) < 0.45


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (16, 20)])
def test_amounts_from_tiny_windows_and_many_channels(shape):
    random = np.random.default_rng(0)
    y = random.uniform(0, 10, 120)
    x = random.normal(y[:, None, None], 0.3, (120, *shape))
    model = mlptool.train(x[:90], y[:90], features="auto", **QUICK)
    assert model.accuracy(model.outputs(x[90:]), y[90:]) > 0.9


@pytest.mark.parametrize("after", [1, 400])
def test_ctrl_c_while_choosing_gives_the_model_that_was_asked_for(after):
    calls = []

    def progress(_done, remark):
        calls.append(remark)
        if len(calls) == after:
            raise KeyboardInterrupt

    model = train_on(recorded(level, 4, 10), {"hidden": (8,), "format": "q7"}, progress=progress)
    assert calls[after - 1] == "choosing features"
    assert (model.stop_reason, model.hidden, model.number_format) == ("interrupted", (8,), "q7")
    assert mlptool.quantize(model).sample_length == WINDOW


def test_the_command_says_what_it_chose_and_resumes_with_it():
    data = recorded(tone_with_offset, 5, 10)
    rows = np.column_stack([np.repeat(data.recordings, WINDOW), data.x.ravel(), np.repeat(data.y, WINDOW)])
    np.savetxt("log.csv", rows, "%g", ",", header="recording,a,label", comments="")
    first = facts("train", "log.csv", "--window", WINDOW, "--step", WINDOW, "--epochs", 20, "--verbose")
    model = mlptool.load(Path("model.npz"))
    assert "spectrum" in first["features"]
    assert model.front_end.description in first["said"]
    assert "quick trials" in model.feature_choice
    assert facts("train", "--resume", "model.npz", "--epochs", 2)["features"] == first["features"]
    assert "a window takes 400" in refusal("train", "log.csv", "--window", 400)
    assert "need windows" in refusal("train", "log.csv", "--features", "statistics")
    assert "need windows" in refusal("train", "log.csv", "--bands", 8)
    assert "longer than the window" in refusal("train", "log.csv", "--window", 8, "--features", "spectrum")


def test_a_tight_budget_gets_cheaper_features():
    data = recorded(tone_with_offset, 5, 10)
    options = {"epochs": 10, "format": "q15", "hidden": (8,)}
    ample = fit(data, Budget(milliseconds=100), 600, options)
    assert "spectrum" in ample.model.front_end.names
    tight = fit(data, Budget(milliseconds=ample.cost.milliseconds), 600, options)
    assert tight.model.front_end.stage.operations < ample.model.front_end.stage.operations
    assert "suit the budget" in tight.model.feature_choice


def test_the_trials_accuracy_counts_a_class_at_its_real_share():
    """They learn from repeated rare classes, and so would answer with those far too often."""
    data = recorded(nothing, 20, 4)
    y = np.maximum(data.recordings % 20 - 17, 0)
    model = train_on(Dataset(data.x, y, recordings=data.recordings, sample_format=data.sample_format), QUICK)
    assert (
        float(re.search(r"these got ([\d.]+)%", model.feature_choice)[1]) > 89
    )  # 90% are of one class, and nothing else tells
