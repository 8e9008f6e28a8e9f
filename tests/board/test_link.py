import errno
import json
import random
import threading
import time

import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from mlptool.link import connection as link
from mlptool.link import handshake, protocol
from mlptool.link.connection import Link
from mlptool.link.wire import Wire
from mlptool.workflows.flash import flash
from mlptool_export.emit.folder import export
from mlptool_trainer.errors import STOPPED, MlptoolError
from support.board_jobs import invoke, model_hash, random_fixed, random_inputs, refusal, succeed
from support.faulty_board import FaultyBoard

FIXED = random_fixed((40, 6, 4))
INPUTS = random_inputs(FIXED, 60)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("link")
    export(FIXED, folder)
    return flash(folder).image


@pytest.fixture
def board(image, tmp_path):
    with FaultyBoard(image, tmp_path / "port") as board:
        yield board


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(handshake, "PATIENCE_SECONDS", 0.4)
    monkeypatch.setattr(handshake, "QUIET_SECONDS", 0.2)
    monkeypatch.setattr(link, "REPLUG_SECONDS", 0.3)


def run_all(board, after=lambda count: None):
    scores = []
    with Link(str(board.port), FIXED) as connection:
        for reply in connection.run(INPUTS):
            scores.append(reply.scores)
            after(len(scores))
    assert np.array_equal(scores, FIXED.run(INPUTS))
    return connection


def spoiler(kind, one_in):
    dice = random.Random(1)
    spoil = {
        "drop": lambda byte: [],
        "flip": lambda byte: [byte ^ 1 << dice.randrange(8)],
        "double": lambda byte: [byte] * 2,
    }
    return lambda data: bytes(out for byte in data for out in ([byte] if dice.randrange(one_in) else spoil[kind](byte)))


@pytest.mark.parametrize("kind", ["drop", "flip", "double"])
@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_damage_causes_retries_and_never_a_wrong_score(board, kind, direction):
    setattr(board, direction, spoiler(kind, 400))
    assert run_all(board).retries > 0


def test_a_lost_line_end_is_survived(board):
    def lose_one(data):
        if b"run" in data and b"\n" in data:
            board.to_board = bytes
            return data.replace(b"\n", b"")
        return data

    board.to_board = lose_one
    assert run_all(board).retries == 1


def test_after_one_overflow_requests_go_in_pieces(board):
    board.to_board = lambda data: data[:256]
    assert run_all(board).retries == 1


@given(st.lists(st.integers(-32768, 32767), min_size=1, max_size=200), st.integers(0, 300))
def test_pieces_fit_the_buffer_and_join_up_to_the_request(sample, buffer):
    line = protocol.run(np.array(sample)).line
    pieces = protocol.pieces(line, buffer)
    assert max(map(len, pieces)) <= max(buffer // 2, 16)
    assert all(piece.strip() for piece in pieces)
    assert b"".join(pieces).replace(b"+\n", b"") == line


def test_three_seconds_of_boot_noise_are_outlasted(board):
    awake = time.monotonic() + 3
    board.to_board = lambda data: data if time.monotonic() > awake else b""
    board.to_host = lambda data: data if time.monotonic() > awake else random.randbytes(3)
    run_all(board)


def test_the_firmware_may_print_lines_of_its_own(board):
    board.to_host = lambda data: data.replace(b"\r\n", b"\r\nbattery low\r\n")
    assert run_all(board).retries == 0


def test_a_host_that_stalls_does_not_blame_the_board(board, monkeypatch):
    board.to_host = lambda data: data.replace(b"ok ", b"battery low\r\nok ")
    receive, stalls = Wire.receive, []

    def stalling(wire):
        receive(wire)
        if stalls:
            time.sleep(stalls.pop())

    monkeypatch.setattr(Wire, "receive", stalling)
    assert run_all(board, lambda count: count == 5 and stalls.append(0.8)).retries == 0


def test_a_restart_in_mid_run_is_noticed(board):
    assert run_all(board, lambda count: count in (5, 30) and board.reset()).restarts == 2


def test_a_board_that_comes_back_is_picked_up(board):
    def replug(count):
        if count == 10:
            board.unplug()
            threading.Timer(0.3, board.plug_in).start()

    assert run_all(board, replug).retries >= 1


def test_a_run_that_was_given_up_does_not_spoil_the_next(board):
    with Link(str(board.port), FIXED) as connection:
        next(connection.run(INPUTS))
        assert np.array_equal([reply.scores for reply in connection.run(INPUTS[::-1])], FIXED.run(INPUTS[::-1]))


def test_the_host_sends_ahead_exactly_as_far_as_the_buffer_allows(board):
    heard = bytearray()
    with Link(str(board.port), FIXED) as connection:
        time.sleep(0.2)
        board.to_board = lambda data: heard.extend(data) or b""
        threading.Timer(0.5, lambda: setattr(board, "to_board", bytes)).start()
        next(connection.run(INPUTS))
    assert len(heard) == len(protocol.run(INPUTS[0]).line) + 256


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("direction", "fault", "advice"),
    [
        ("to_host", lambda data: b"", "mlptool flash"),
        ("to_host", lambda data: bytes(byte | 0xE0 for byte in data), "--baud"),
        ("to_host", lambda data: b"temperature 21\r\n", "temperature 21"),
        ("to_host", lambda data: b">>> \r\n", "--target micropython"),
        ("to_board", lambda data: data.replace(b"h", b"g"), "RX"),
        ("to_board", lambda data: data.replace(b"r", b"s"), f" {link.MOST_TRIES} "),
    ],
)
def test_each_failure_has_its_own_advice(board, direction, fault, advice):
    setattr(board, direction, fault)
    with pytest.raises(MlptoolError, match=advice):
        run_all(board)


def test_a_board_that_restarts_on_every_sample_is_given_up(board):
    board.to_board = lambda data: board.reset() or b"" if b"run" in data else data
    with pytest.raises(MlptoolError, match=str(board.port)), Link(str(board.port), FIXED) as connection:
        list(connection.run(INPUTS))
    assert connection.restarts == link.MOST_RESTARTS + 1


def test_a_board_that_hangs_on_every_sample_is_given_up(board):
    def hang(count):
        board.to_board = lambda data: data if b"hello" in data else b""

    with pytest.raises(MlptoolError, match=str(board.port)):
        run_all(board, hang)


def test_ports_that_do_not_open(board, monkeypatch):
    with pytest.raises(MlptoolError, match=f"{board.port}-2.*mlptool boards"):
        Link(f"{board.port}-2", FIXED)
    with pytest.raises(MlptoolError, match="nonsense://"):
        Link("nonsense://", FIXED)
    with Link(str(board.port), FIXED), pytest.raises(MlptoolError, match=str(board.port)):
        Link(str(board.port), FIXED)

    def forbidden(_):
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial.Serial, "open", forbidden)
    with pytest.raises(MlptoolError, match="dialout"):
        Link(str(board.port), FIXED)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("ending", ["unplug", "interrupt"])
def test_a_test_that_ends_early_prints_the_results_so_far(digits, monkeypatch, ending):
    run = Link.run

    def end_early(self, inputs):
        for count, reply in enumerate(run(self, inputs)):
            if count == 20 and ending == "interrupt":
                raise KeyboardInterrupt
            if count == 20:
                board.unplug()
            yield reply

    monkeypatch.setattr(Link, "run", end_early)
    with FaultyBoard(digits / succeed(digits, "flash")["image"], digits / "port") as board:
        result = invoke(digits, "test", "--port", board.port, "--json")
    figures = json.loads(result.stdout)
    assert (result.exit_code, figures["complete"]) == (1, False)
    assert 20 <= figures["samples"] < 30 and figures["accuracy"] > 0.7
    assert (str(board.port) if ending == "unplug" else STOPPED) in result.stderr


def test_a_stale_model_is_noticed(digits, board):
    assert model_hash(digits) in refusal(digits, "test", "--port", board.port)


@given(st.data())
def test_no_changed_byte_turns_a_reply_into_another(data):
    line = bytearray(protocol.request("ok 0A1B2C3D 150 1 -32768 32767 0").line.strip())
    assert protocol.parse(bytes(line)).scores.tolist() == [-32768, 32767, 0]
    line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
    assert protocol.parse(bytes(line)) is None
    assert protocol.resembles_reply(bytes(line))
