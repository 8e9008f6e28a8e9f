import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.model.float_model import load
from support.training_data import digits, facts, refusal, score

MODEL = Path("model.npz")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(name, rows):
    np.savetxt(name, rows, "%g", ",", header="a,b,target", comments="")


@pytest.mark.slow
def test_the_default_model_reaches_97_percent_on_samples_that_it_never_saw():
    result, model = facts("train"), load(MODEL)
    held = load_held_out(MODEL, model)
    assert result["accuracy"] == score(model, held) >= 0.97
    assert result["train_samples"] + len(held.x) == 1797
    assert "bundled" in result["said"] and "Next: mlptool export --q15" in result["said"]


@pytest.mark.parametrize("options", [[], ["--preset", "classic"], ["--preset", "opencv"]], ids=str)
def test_ten_bitmaps_train_to_perfect_recall(options):
    data = digits()[0]
    for digit in range(10):
        Image.fromarray(data.x[data.y == digit][0].reshape(8, 8) < 8).save(f"img{digit}.bmp")
    Path("goals.txt").write_text(" ".join("0123456789"))
    result, model = facts("train", *options), load(MODEL)
    assert (result["accuracy"], result["train_samples"]) == (None, 10)
    assert model.predict(load_held_out(MODEL, model).x).tolist() == list(range(10))
    assert "Nothing was held out" in result["said"]
    assert model.probabilities(model.outputs(load_held_out(MODEL, model).x)).diagonal().min() > 0.6


def test_regression_with_a_test_file():
    x = np.random.default_rng(0).random((300, 2))
    write_table("learn.csv", np.column_stack([x, x @ [30, -20]])[:200])
    write_table("check.csv", np.column_stack([x, x @ [30, -20]])[200:])
    result = facts("train", "learn.csv", "--test", "check.csv", "-o", "out/line.npz")
    assert (result["task"], result["train_samples"], result["held_out_samples"]) == ("regression", 200, 100)
    assert result["accuracy"] > 0.99 and load("out/line.npz").predict([1, 0.5]) == pytest.approx(20, abs=1)


def test_a_resumed_run_holds_out_the_same_samples_whatever_its_seed():
    first = facts("train", "--size", "6x6", "--hidden", "16,12", "--epochs", 1, "--seed", 1)
    held = load_held_out(MODEL, load(MODEL))
    second = facts("train", "--resume", MODEL, "--epochs", 30, "--seed", 2)
    assert second["sizes"] == [36, 16, 12, 10] and second["epochs"] == 31
    assert second["accuracy"] > first["accuracy"]
    assert np.array_equal(load_held_out(MODEL, load(MODEL)).x, held.x)


def test_a_failed_run_replaces_no_file():
    facts("train", "--epochs", 1)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "diverged" in refusal("train", "--method", "batch", "--loss", "squared", "--rate", 100)
    assert "momentum" in refusal("train", "--momentum", 1.5)
    assert "--hidden" in refusal("train", "--hidden", "wide", status=2)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_only_a_model_is_ever_overwritten():
    np.savez("model.npz", x=digits()[0].x, y=digits()[0].y)
    assert "being read" in refusal("train", "model.npz")
    assert "not an mlptool model" in refusal("train")
    assert "not a writable folder" in refusal("train", "-o", "model.npz/inner.npz")


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_saves_the_model_so_far_beside_the_earlier_one():
    facts("train", "--epochs", 1)
    earlier = Path(MODEL).read_bytes()
    starter = "import signal; signal.signal(2, signal.default_int_handler); from mlptool.cli.main import main; main()"
    command = [sys.executable, "-u", "-c", starter, "train", "--method", "rprop", "--epochs", "10000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 1 and Path(MODEL).read_bytes() == earlier
    assert score(load("model.interrupted.npz"), digits()[1]) > 0.9


def test_the_rows_of_a_window_share_their_ranges():
    readings = np.random.default_rng(0).normal(size=(400, 2)) * [1, 100]
    write_table("log.csv", np.column_stack([readings, np.arange(400) // 50 % 2]))
    facts("train", "log.csv", "--features", "raw", "--window", 5, "--epochs", 1)
    model = load(MODEL)
    for values in model.input_high, model.input_scale:
        assert np.array_equal(values, np.tile(values[:2], 5)) and values[0] != values[1]
