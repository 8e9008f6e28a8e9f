"""Samples that are too long for a board travel in parts, through its stream."""

import random
import subprocess

import numpy as np
import pytest
import serial

import mlptool
from mlptool.board.capacity import needs
from mlptool.emulation.virtual import virtual_url
from mlptool.link import protocol
from mlptool.link.connection import Link
from mlptool.workflows.shared.board_events import check_events
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.features.composition import FramedStage, frame_count
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.raw import RawStage
from support.emulators import OPTIBOOT, micropython_board, simavr
from support.faulty_board import FaultyBoard
from support.feature_models import feature_model, hard_signals
from support.micropython_runs import add_serial_test


def long_windows(window, channels, hop):
    pooling = AverageStage.over(frame_count(window, 4, hop), 4 * channels)
    return feature_model([FramedStage(RawStage(4 * channels), pooling, window, channels, hop)], window, channels)


FIXED = long_windows(110, 3, 30)
INPUTS = hard_signals(110, 3)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    mlptool.export(FIXED, folder)
    return mlptool.flash(folder).image


def run_all(port, fixed=FIXED, inputs=INPUTS, **options):
    with Link(str(port), fixed, **options) as link:
        assert np.array_equal([reply.scores for reply in link.run(inputs)], fixed.run(inputs))
    return link


def test_a_sample_larger_than_an_unos_ram_is_tested_on_one(tmp_path):
    fixed = long_windows(1100, 1, 50)
    assert 2 * fixed.sample_length > BOARDS["uno"].ram_bytes > needs(fixed, BOARDS["uno"]).ram
    mlptool.export(fixed, tmp_path)
    image = mlptool.flash(tmp_path, "uno", upload=False).image
    with simavr(tmp_path, OPTIBOOT, image.with_suffix(".bin")) as port:
        assert run_all(port, fixed, hard_signals(1100)[[0, -2, -1]], has_bootloader=True).retries == 0


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_damage_causes_retries_and_never_a_wrong_score(image, tmp_path, direction):
    dice, one_in = random.Random(1), {"to_board": 2500, "to_host": 200}[direction]
    with FaultyBoard(image, tmp_path / "port") as board:
        setattr(board, direction, lambda data: bytes(byte if dice.randrange(one_in) else byte ^ 4 for byte in data))
        assert run_all(board.port).retries > 3


def test_a_restart_in_mid_sample_begins_the_sample_again_but_not_for_ever(image, tmp_path):
    def restarting(times):
        def at_the_fourth_part(data):
            if b"part 4 189" in data and next(left, None) is not None:
                board.reset()
            return data

        left = iter(range(times))
        return at_the_fourth_part

    with FaultyBoard(image, tmp_path / "port") as board:
        board.to_board = restarting(2)
        assert run_all(board.port).restarts == 2
        board.to_board = restarting(100)
        with pytest.raises(mlptool.MlptoolError, match=str(board.port)):
            run_all(board.port)


def test_both_serial_programs_count_a_part_once_and_refuse_one_out_of_order(image, tmp_path):
    first, second = (list(protocol.parts(number, INPUTS[-number], FIXED.part_numbers)) for number in (1, 2))
    requests = [
        first[1],
        *first[:3],
        *first[1:],
        first[-1],
        second[0],
        first[1],
        second[2],
        protocol.request("part 2 63 1"),
    ]
    lines = b"".join(request.line for request in requests)
    mlptool.export(FIXED, tmp_path, target="micropython", core="portable")
    add_serial_test(tmp_path)
    command = ["micropython", "-c", "import mlp_serial; mlp_serial.serve()"]
    python = subprocess.run(command, input=lines, cwd=tmp_path, capture_output=True, check=True).stdout
    with serial.serial_for_url(virtual_url("virtual-m0", image)) as port:
        port.write(lines)
        c = port.read(port.in_waiting)
    scores = FIXED.run(INPUTS[-1]).tolist()
    for text in c, python:
        replies = map(protocol.parse, text.strip().splitlines()[1:])
        said = [reply.cause if isinstance(reply, protocol.Refusal) else reply.scores.tolist() for reply in replies]
        assert said == ["order", *[[]] * 7, scores, scores, [], "order", "order", "count"]


def test_damage_neither_loses_nor_repeats_an_event(image, tmp_path):
    dice = random.Random(1)
    with FaultyBoard(image, tmp_path / "port") as board, Link(str(board.port), FIXED) as link:
        board.to_board = board.to_host = lambda data: bytes(byte if dice.randrange(2500) else byte ^ 4 for byte in data)
        events = check_events(link, FIXED, INPUTS, None)
    assert events.same and events.on_board > 0 and link.retries > 3


def test_micropython_is_tested_in_parts_too(tmp_path):
    mlptool.export(FIXED, tmp_path / "build", target="micropython", core="portable")
    np.savez(tmp_path / "samples.npz", x=INPUTS, y=np.zeros(len(INPUTS), int))
    (tmp_path / "drive").mkdir()
    with micropython_board(tmp_path / "drive") as port:
        mlptool.flash(tmp_path / "build", "micropython", port)
        result = mlptool.test(tmp_path / "build", tmp_path / "samples.npz")
    assert (result.samples, result.mismatches, result.retries) == (len(INPUTS), 0, 0)
    assert result.events.same and result.events.on_board > 0


def test_bench_says_what_listening_costs(tmp_path):
    mlptool.export(FIXED, tmp_path)
    result = mlptool.bench(tmp_path)
    assert result.mismatches == 0 and result.stream.step == 120
    assert result.stream.state_bytes < result.stream.ram_bytes < needs(FIXED, BOARDS["virtual-m0"]).ram
    assert 0 < result.stream.step_cycles - result.mean_cycles < 120 * 20  # taking the readings, beyond one answer
