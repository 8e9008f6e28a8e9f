from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mlptool
from mlptool.board.capacity import built_needs
from mlptool.fit.budget import Budget
from mlptool.fit.search import fit, smallest_good
from mlptool.fit.trials import Trial
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.loop import STOPPED
from mlptool_trainer.learning.selection import Score
from support.training_data import digits, facts, refusal, score

QUICK = "--epochs", 15, "--fit-time", 600  # so that the clock never decides


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "budget"),
    [
        ("Uno", Budget(BOARDS["uno"])),
        ("12,608", Budget(parameter_bytes=12608)),
        ("1.5 kB", Budget(parameter_bytes=1500)),
        ("uno, 15ms, 2KiB", Budget(BOARDS["uno"], 2048, 15)),
        ("4000,500us", Budget(None, 4000, 0.5)),
        ("pico,2.5%", Budget(BOARDS["pico"], busy_share=0.025)),
    ],
)
def test_budgets(text, budget):
    assert Budget.parse(text) == budget


@pytest.mark.parametrize("text", ["", "due", "uno,nano", "5ms,6ms", "-3", "3 furlongs"])
def test_bad_budgets(text):
    with pytest.raises(MlptoolError, match="cannot fit"):
        Budget.parse(text)


@pytest.mark.built_sizes
def test_large_images_are_made_to_fit_a_board_and_a_time():
    data = digits()[0]
    np.savez("big.npz", x=np.kron(data.x.reshape(-1, 8, 8), np.full((6, 6), 15, np.uint8)), y=data.y)
    result, model = facts("train", "big.npz", "--fit", "uno,3ms", "--format", "q7", *QUICK), mlptool.load("model.npz")
    built = built_needs(mlptool.quantize(model), BOARDS["uno"])
    assert built.flash_is_built and (result["flash"], result["ram"]) == (built.flash, built.ram)
    assert built.flash <= 32256 and built.ram <= 2048 and result["milliseconds"] <= 3
    assert model.sample_length <= 256 and model.number_format == "q7"
    assert result["accuracy"] == score(model, load_held_out(Path("model.npz"), model)) > 0.85
    assert sum(trial["chosen"] for trial in result["trade_offs"]) == 1 and "validation samples" in result["said"]


def test_the_test_samples_play_no_part_in_the_choice():
    learn, test = digits()
    np.savez("learn.npz", x=learn.x.reshape(-1, 8, 8), y=learn.y)
    for name, y in ("right", test.y), ("wrong", (test.y + 1) % 10):
        np.savez(f"{name}.npz", x=test.x.reshape(-1, 8, 8), y=y)
        result = facts("train", "learn.npz", "--test", f"{name}.npz", "--fit", "1000", "-o", name, *QUICK)
        assert (result["accuracy"] > 0.85) == (name == "right")
    assert Path("right").read_bytes() == Path("wrong").read_bytes()
    assert mlptool.quantize(mlptool.load("right")).parameter_bytes == result["parameter_bytes"] <= 1000


def test_an_impossible_budget_says_what_the_least_is():
    assert "the smallest network needs" in refusal("train", "--fit", "20B")
    assert "--resume" in refusal("train", "--fit", "uno", "--resume", "model.npz", status=2)
    assert not list(Path().iterdir())


class FakeClock:
    """Each epoch takes `pace(now)` seconds, and nothing else takes any."""

    def __init__(self, pace=lambda now: 0.1):
        self.now, self.pace, self.designs = 0.0, pace, []

    def __call__(self):
        return self.now

    def epoch(self, _done, design):
        self.now += self.pace(self.now)
        self.designs.append(design)

    def fit(self, seconds, **options):
        options = {"epochs": 1000, **options}
        return fit(digits()[0], Budget(parameter_bytes=2000), seconds, options, False, self.epoch, self)


def test_the_better_designs_get_more_epochs_and_the_winner_the_time_that_is_left():
    clock = FakeClock()
    fitted = clock.fit(40)
    assert 0.75 * 40 < clock.now <= 40
    first, last = sorted({trial.epochs for trial in fitted.trade_offs})
    assert first < last == fitted.chosen.epochs < len(fitted.model.history["training error"])
    assert sum(trial.epochs == last for trial in fitted.trade_offs) < len(set(clock.designs))
    assert fitted.train_samples == len(digits()[0].x) and score(fitted.model, digits()[1]) > 0.93


def test_the_same_clock_gives_the_same_model():
    first, second = (FakeClock().fit(15).model for _ in range(2))
    assert np.array_equal(first.layers[0].weights, second.layers[0].weights)


def test_a_machine_that_slows_down_is_stopped_on_time_with_a_usable_model():
    clock = FakeClock(lambda now: 0.1 if now < 28 else 1.0)
    fitted = clock.fit(40)
    assert 40 < clock.now <= 42 and fitted.model.stop_reason == STOPPED
    assert fitted.cost.parameter_bytes <= 2000 and score(fitted.model, digits()[1]) > 0.9


def test_too_little_time_for_any_trial_is_said():
    with pytest.raises(MlptoolError, match="allow more with --fit-time"):
        FakeClock(lambda now: 10.0).fit(5)


def test_ctrl_c_keeps_the_best_trial_so_far():
    def pace(now):
        if now > 25:
            raise KeyboardInterrupt
        return 0.1

    fitted = FakeClock(pace).fit(40)
    assert fitted.model.stop_reason == "interrupted" and score(fitted.model, digits()[1]) > 0.9


def test_a_noisy_table_is_not_overfitted():
    random = np.random.default_rng(0)
    x = random.normal(size=(1200, 8))
    data = Dataset(x, x[:, :1] + random.normal(size=(1200, 1)), regression=True)
    fitted = fit(data.take(slice(200)), Budget(parameter_bytes=1000), 60, {"format": "q15"}, clock=lambda: 0.0)
    assert score(fitted.model, data.take(slice(200, None))) > 0.38  # the truth gets 0.5


@pytest.mark.parametrize(
    ("mistakes", "samples", "per_recording", "wanted"),
    [
        ([80, 42, 40], 400, 1, 1),
        ([2000, 1050, 1000], 10_000, 1, 2),  # these many can tell them apart
        ([5000, 1050, 1000], 10_000, 500, 1),  # unless the difference lies in one recording
        ([9, 1, 0], 100, 1, 1),  # one mistake is chance
    ],
)
def test_a_smaller_model_is_taken_unless_another_is_really_better(mistakes, samples, per_recording, wanted):
    rows = np.arange(samples)
    scores = [Score(None, 1.0 * (rows < wrong), rows // per_recording, 0, None, 1 / samples) for wrong in mistakes]
    trials = [
        Trial(SimpleNamespace(rank=0), None, SimpleNamespace(parameter_bytes=size), score, 1)
        for size, score in enumerate(scores)
    ]
    assert smallest_good(trials[::-1]) is trials[wanted]
