"""Whole commands, on a board that is unplugged, hangs and comes back."""

import json
import os
import threading

import pytest

from mlptool.board.devices import UsbPort
from mlptool.link import connection, handshake
from mlptool.link.connection import Link
from support.board_jobs import invoke, model_hash, refusal, succeed
from support.faulty_board import FaultyBoard

USB_ID, SERIAL = (0x2E8A, 0x000A), "e6605838"


@pytest.fixture
def board(digits, plugged_in, monkeypatch):
    monkeypatch.setattr(handshake, "PATIENCE_SECONDS", 0.6)
    monkeypatch.setattr(handshake, "QUIET_SECONDS", 0.3)
    monkeypatch.setattr(connection, "REPLUG_SECONDS", 1.5)
    with FaultyBoard(digits / succeed(digits, "flash")["image"], digits / "ttyACM0") as board:
        plugged_in["ports"] = [UsbPort(str(board.port), USB_ID, SERIAL)]
        yield board


@pytest.fixture
def run_test(digits, board, monkeypatch):
    """Runs `mlptool test`, and lets something happen after the tenth reply."""
    run = Link.run

    def command(event):
        def disturbed(link, inputs):
            for count, reply in enumerate(run(link, inputs)):
                if count == 10:
                    event()
                yield reply

        with monkeypatch.context() as patches:
            patches.setattr(Link, "run", disturbed)
            result = invoke(digits, "test", "--port", board.port, "--limit", 40, "--json")
        return json.loads(result.stdout), result

    return command


def hang(board):
    board.to_board = board.to_host = lambda data: b""


def wake(board):
    board.reset()
    board.to_board = board.to_host = bytes


def test_it_is_followed_to_its_new_port_and_the_device_that_took_the_old_one_hears_nothing(board, plugged_in, run_test):
    other_device, heard = FaultyBoard(board.image, board.port), bytearray()
    other_device.to_board = lambda data: heard.extend(data) or b""

    def come_back():
        board.port = board.port.with_name("ttyACM1")
        board.plug_in()
        plugged_in["ports"].append(UsbPort(str(board.port), USB_ID, SERIAL.upper()))

    def swap():
        board.unplug()
        other_device.plug_in()
        plugged_in["ports"] = [UsbPort(str(other_device.port), USB_ID, "another")]
        threading.Timer(0.3, come_back).start()

    try:
        figures, result = run_test(swap)
    finally:
        other_device.unplug()
    assert (result.exit_code, figures["samples"], figures["mismatches"], heard) == (0, 40, 0, b"")


def test_it_hangs_until_its_watchdog_restarts_it(board, run_test):
    figures, result = run_test(lambda: hang(board) or threading.Timer(1, wake, [board]).start())
    assert (result.exit_code, figures["samples"], figures["mismatches"]) == (0, 40, 0)
    assert figures["retries"] >= 1


@pytest.mark.parametrize("mishap", [hang, FaultyBoard.unplug])
def test_one_that_stays_away_keeps_its_results_and_passes_when_it_is_back(digits, board, run_test, mishap):
    figures, result = run_test(lambda: mishap(board))
    assert (result.exit_code, figures["complete"], figures["mismatches"]) == (1, False, 0)
    assert 10 < figures["samples"] < 40
    assert str(board.port) in result.stderr

    board.unplug()
    assert str(board.port) in refusal(digits, "test", "--port", board.port)
    wake(board)
    board.plug_in()
    assert succeed(digits, "test", "--port", board.port, "--limit", 20)["complete"]


def test_one_that_comes_back_with_another_model_is_not_scored(digits, board, run_test):
    succeed(digits, "export", "--q7", "-o", "other")
    other = digits / succeed(digits, "flash", "--build", "other")["image"]

    def exchange():
        board.unplug()
        board.image = other
        board.plug_in()

    figures, result = run_test(exchange)
    assert (figures["complete"], figures["mismatches"]) == (False, 0)
    assert model_hash(digits) in result.stderr


def test_one_that_drops_off_the_bus_when_its_port_is_opened(digits, board):
    def restart(data):
        board.to_board = lambda data: b""
        threading.Thread(target=lambda: (board.unplug(), wake(board), board.plug_in())).start()
        return b""

    board.to_board, first = restart, os.lstat(board.port).st_ctime_ns
    assert succeed(digits, "test", "--port", board.port, "--limit", 5)["complete"]
    assert os.lstat(board.port).st_ctime_ns != first
