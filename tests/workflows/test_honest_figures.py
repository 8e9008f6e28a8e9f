"""What the commands say of errors, of readings outside the training range, and of an export that is out of date."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import mlptool
from support.board_jobs import invoke, model_hash, refusal, succeed

HERE = Path()


def table(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), "%.10g", ",", header=header, comments="")


@pytest.fixture
def two_outputs():
    x = np.random.default_rng(0).random((400, 3))
    table("two.csv", "a,b,c,pitch,pascal", x, np.sin(3 * x[:, 0]) * x[:, 1], 100_000 + 10 * x[:, 2])
    return succeed(HERE, "train", "two.csv", "--label", "pitch,pascal", "--epochs", 200)


def test_each_output_has_its_own_error_in_its_own_units(two_outputs):
    model, held = mlptool.load("model.npz"), np.load("model.held-out.npz")
    misses = np.abs(model.predict(held["x"]) - held["y"])
    assert [error["name"] for error in two_outputs["errors"]] == ["pitch", "pascal"]
    assert [error["worst"] for error in two_outputs["errors"]] == pytest.approx(misses.max(axis=0))

    exported = succeed(HERE, "export", "--q4", "--allow-drop", 1000)
    fixed, floats = mlptool.quantize(model, "q4"), model.outputs(held["x"])
    shares = np.abs(fixed.decode(fixed.run(fixed.encode(held["x"]))) - floats).max(axis=0) / np.ptp(floats, axis=0)
    assert [each["worst_error"] / each["span"] for each in exported["outputs"]] == pytest.approx(shares)
    assert exported["worst_error"] / exported["output_span"] == pytest.approx(shares.max()) and shares.max() > 0.02


@pytest.mark.usefixtures("two_outputs")
def test_a_large_value_keeps_its_digits_and_r_squared_looks_the_same_everywhere():
    table("new.csv", "a,b,c", [0.5, 0.5], [0.5, 0.5], [0.12, 0.38])
    printed = [float(line.split()[-1]) for line in invoke(HERE, "recall", "new.csv").stdout.splitlines()[2:4]]
    assert printed == pytest.approx([100_001.2, 100_003.8], abs=0.2)
    said = "".join(invoke(HERE, command).stdout for command in ("export", "flash", "test", "report"))
    figures = re.findall(r"R squared +(\S+)", said)
    assert len(figures) >= 2 and all(re.fullmatch(r"0\.\d{4}\.?|1\.0000\.?", figure) for figure in figures)


def test_r_squared_goes_below_zero():
    x = np.random.default_rng(0).random(100)
    table("up.csv", "a,target", x, x)
    table("down.csv", "a,target", x + 0.001, 1 - x)
    assert succeed(HERE, "train", "up.csv", "--test", "down.csv", "--epochs", 100)["accuracy"] < -2


@pytest.mark.parametrize("hidden", [0, 16])
def test_whole_readings_outside_the_training_range_follow_the_float_model_or_are_counted(hidden):
    x = np.random.default_rng(0).integers(0, 41, (600, 16))
    header = ",".join(f"t{column}" for column in range(16))
    table("d.csv", header + ",target", x, x.mean(axis=1) + 0.001)
    readings = np.repeat([[20], [-5], [300], [30_000]], 16, axis=1)
    table("new.csv", header + ",target", readings, readings.mean(axis=1))
    model = mlptool.train_file("d.csv", hidden=[hidden] if hidden else (), epochs=100).trained
    result = mlptool.recall("new.csv")
    followed = [entry["values"]["target"] for entry in result.results if not entry["saturated"]]
    assert len(followed) == 3 and result.saturated == 1
    assert followed == pytest.approx(model.predict(readings[: len(followed)]), abs=0.2)
    mlptool.export_file()
    mlptool.flash()
    assert mlptool.test("build", "new.csv").saturated == result.saturated
    assert (
        "saturated" in invoke(HERE, "test", "new.csv").stdout
        and "saturated" in invoke(HERE, "recall", "new.csv").stdout
    )


def test_flags_may_become_counts_and_their_fractions_are_counted():
    x = np.random.default_rng(0).integers(0, 2, (200, 6))
    model = mlptool.train(x, x @ np.arange(0.5, 6), hidden=(), epochs=300)
    model.save("model.npz")
    table("new.csv", "", np.repeat([[2], [0.4]], 6, axis=1))
    result = mlptool.recall("new.csv")
    assert result.results[0]["values"]["output 1"] == pytest.approx(model.predict([2] * 6), abs=0.05)
    assert (result.saturated, result.rounded) == (0, 1)


@pytest.mark.usefixtures("sides")
def test_no_command_quietly_uses_an_export_from_before_retraining(tmp_path, monkeypatch):
    for words in ("train old.csv --epochs 30", "export", "flash", "train new.csv --epochs 30"):
        succeed(HERE, *words.split())
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved")))
    for words in ("flash", "test", "test new.csv", "bench", "draw", "recall one.csv --on-board"):
        assert "--old-export" in refusal(HERE, *words.split())
    assert succeed(HERE, "recall", "one.csv")["results"][0]["label"] == "a"
    assert succeed(HERE, "recall", "one.csv", "--on-board", "--old-export")["results"][0]["label"] == "b"
    succeed(HERE, "export")
    assert model_hash(HERE) in refusal(HERE, "test")


@pytest.mark.usefixtures("sides")
def test_an_export_from_python_knows_its_model_file_too():
    mlptool.export(mlptool.quantize(mlptool.train_file("old.csv", epochs=5).trained), "build")
    mlptool.flash()
    assert mlptool.test().samples == 24
    mlptool.train_file("new.csv", epochs=5)
    assert "--old-export" in refusal(HERE, "flash")


@pytest.mark.parametrize("recordings", [1, 2])
def test_no_command_calls_stretches_of_learned_recordings_held_out(recordings):
    for label in "ab":
        Path("logs", label).mkdir(parents=True)
        for take in range(recordings):
            table(f"logs/{label}/{take}.csv", "x", np.random.default_rng([ord(label), take]).normal(size=400))
    training = "train", "logs", "--window", 16, "--features", "raw", "--epochs", 1
    said = [invoke(HERE, *words).stdout for words in (training, ["export"], ["report"])]
    said[2] = Path("report.html").read_text(encoding="utf-8")
    assert [bool(re.search("(?i)held.out|unseen", text)) for text in said] == [recordings == 2] * 3
    result = succeed(HERE, *training)
    assert result["from_learned_recordings"] == result["held_out_samples"] * (recordings == 1)
