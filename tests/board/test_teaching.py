"""`test --teach`: every lesson counts once, whatever happens on the link."""

import random

import numpy as np
import pytest

import mlptool
from support.board_jobs import refusal, succeed
from support.emulators import OPTIBOOT, micropython_board, simavr
from support.faulty_board import FaultyBoard
from support.knowing import blobs, hum, trained
from support.micropython_runs import add_serial_test

LESSONS = 12


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (x, y) = tmp_path_factory.mktemp("teaching"), blobs(30, seed=2)
    mlptool.export(mlptool.quantize(trained("classes")[0], learn=True), folder / "build")
    np.savez(folder / "renamed.npz", x=x, y=(y + 1) % 3)
    np.savez(folder / "lessons.npz", x=x[:LESSONS], y=(y[:LESSONS] + 1) % 3)
    mlptool.flash(folder / "build")
    return folder


@pytest.fixture
def board(folder, tmp_path):
    with FaultyBoard(folder / "build" / "firmware" / "virtual-m0.elf", tmp_path / "port") as board:
        yield board


def taught(folder, port, build="build"):
    result = mlptool.test(folder / build, folder / "renamed.npz", teach=folder / "lessons.npz", port=str(port))
    assert (result.mismatches, result.lessons, result.failure) == (0, LESSONS, None) and result.accuracy > 0.8
    return result


def test_a_board_learns_and_the_next_command_starts_afresh(folder, board):
    taught(folder, board.port)
    untaught = mlptool.test(folder / "build", folder / "renamed.npz", port=str(board.port))
    assert (untaught.mismatches, untaught.accuracy) == (0, 0)


def test_a_lesson_whose_reply_is_damaged_counts_once(folder, board):
    dice = random.Random(0)
    board.to_host = lambda data: data.replace(b" -1*", b" -7*") if dice.random() < 0.5 else data
    assert taught(folder, board.port).retries > 3


@pytest.mark.parametrize("is_noticed", [True, False])
@pytest.mark.parametrize("samples", [5, LESSONS + 9])
def test_a_board_that_restarts_is_taught_again(folder, board, samples, is_noticed):
    seen = []

    def restarting(data):
        if len(seen) < samples <= len(seen) + data.count(b"run"):
            board.reset()
        seen.extend([None] * data.count(b"run"))
        return data

    board.to_board = restarting
    board.to_host = bytes if is_noticed else lambda data: data.replace(b"mlptool 00000000", b"")
    taught(folder, board.port)
    assert len(seen) > 30 + LESSONS + 3


def test_micropython_is_taught_too(folder, tmp_path):
    mlptool.export(
        mlptool.quantize(trained("classes")[0], learn=True), folder / "py", target="micropython", core="portable"
    )
    add_serial_test(folder / "py")
    with micropython_board(folder / "py") as port:
        taught(folder, port, "py")


def test_an_anomaly_model_learns_its_site_from_samples_that_come_in_parts(tmp_path):
    model = mlptool.train(hum(40, [0.5], window=1024), task="anomaly", features="spectrum", frame=64)
    fixed = mlptool.quantize(model, learn=True)
    assert fixed.part_numbers
    mlptool.export(fixed, tmp_path / "build")
    for name, seed in ("first", 1), ("second", 2):
        np.savez(tmp_path / f"{name}.npz", x=hum(12, [0.9], seed, window=1024), y=["roof"] * 12)
    succeed(tmp_path, "flash", "--board", "virtual-m4")
    result = mlptool.test(tmp_path / "build", tmp_path / "second.npz", teach=tmp_path / "first.npz")
    assert result.mismatches == 0 and result.recall["normal"] > 0.8
    assert result.events.same and result.events.on_board == 0


def test_teaching_needs_an_export_that_learns_and_the_digits_then_learn_on_an_uno(digits, folder):
    assert "--learn" in refusal(digits, "test", "--teach", str(folder / "lessons.npz"))
    data = mlptool.read()
    np.savez(digits / "few.npz", x=data.x[:10], y=data.y[1:11])
    succeed(digits, "export", "--learn")
    with simavr(digits, OPTIBOOT) as port:
        succeed(digits, "flash", "--board", "uno", "--port", port)
        result = succeed(digits, "test", "few.npz", "--teach", "few.npz")
    assert (result["mismatches"], result["lessons"]) == (0, 10)
    assert result["lesson_microseconds"] < 2 * result["mean_microseconds"]
