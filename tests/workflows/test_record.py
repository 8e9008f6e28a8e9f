import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

import mlptool
from mlptool.link import listening
from mlptool.workflows.shared.results import Reporter
from mlptool_trainer.data.logs.stream import LogStream

pty, tty = pytest.importorskip("pty"), pytest.importorskip("tty")  # Windows has neither

NOISE = b"\x00\xfe\x81l\r\nboot v2, cause 1\r\nsensor ready\r\n"


def readings(level, count=60, seed=0):
    return np.random.default_rng([level, seed]).normal(level, 0.3, (count, 3)).round(2)


def printed(x, form="p:{},q:{},r:{}\r\n"):
    return "".join(form.format(*row) for row in x).encode()


@contextmanager
def board(monkeypatch, *chunks, unplug=True):
    """A port on which the chunks arrive once it is open."""
    own_end, port_end = pty.openpty()
    tty.setraw(port_end)
    is_open, is_done, wire = threading.Event(), threading.Event(), listening.Wire
    monkeypatch.setattr(listening, "Wire", lambda *arguments: (wire(*arguments), is_open.set())[0])

    def send():
        if is_open.wait(10):
            for chunk in chunks:
                os.write(own_end, chunk)
                is_done.wait(0.15)
        is_done.wait(0.3 if unplug else 10)
        os.close(own_end)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield os.ttyname(port_end)
    finally:
        is_done.set(), is_open.set()
        thread.join()
        os.close(port_end)
        monkeypatch.setattr(listening, "Wire", wire)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_recordings_are_added_through_noise_and_kept_when_the_cable_is_pulled(monkeypatch):
    x = readings(0)
    garbled = b"p:0.1,q:\xff.2,r\r\n"
    with board(monkeypatch, NOISE, printed(x[:30]), garbled, printed(x[30:]), b"p:0.5,q:0.25,r:0.") as port:
        first = mlptool.record("a/b", port=port)
    assert (first.ending, first.readings, first.channels, first.left_out) == ("unplugged", 60, ["p", "q", "r"], 5)
    assert np.array_equal(np.loadtxt(first.file, delimiter=",", skiprows=1), x)
    saved = first.file.read_bytes()

    with board(monkeypatch, printed(readings(0, seed=1)), NOISE, printed(readings(0, seed=2)), unplug=False) as port:
        second = mlptool.record("a/b", port=port, seconds=1)
    with board(monkeypatch, printed(readings(2), "r={2} q={1} p={0}\n")) as port:
        mlptool.record("turn", port=port)
    assert (second.ending, second.readings, first.file.read_bytes()) == ("time", 120, saved)
    data = mlptool.read("data")
    assert data.y.tolist() == ["a/b"] * 180 + ["turn"] * 60
    assert np.array_equal(data.x[180:], readings(2))
    assert data.recordings.max() + 1 == 4  # the restart ended one


@pytest.mark.parametrize("form", ["{},{}\n", "x:{},y:{},z:{}\n"])
def test_other_channels_than_the_folders_are_refused(monkeypatch, tmp_path, form):
    with board(monkeypatch, printed(readings(0))) as port:
        mlptool.record("lift", port=port)
    with board(monkeypatch, printed(readings(0), form)) as port, pytest.raises(mlptool.MlptoolError, match="p, q, r"):
        mlptool.record("turn", port=port)
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["lift"]


@pytest.mark.parametrize(("sent", "advice"), [(b"", "/dev/"), (b"\xf8\x80\xfe" * 99, "--baud"), (b"hi\n" * 20, "'hi'")])
def test_a_port_without_readings_gets_advice_and_leaves_no_file(monkeypatch, tmp_path, sent, advice):
    with board(monkeypatch, sent) as port, pytest.raises(mlptool.MlptoolError, match=advice):
        mlptool.record("lift", port=port)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("step", [3, 11])
def test_listening_gives_the_answers_that_the_saved_log_does(monkeypatch, tmp_path, step):
    (tmp_path / "data").mkdir()
    for label, level in ("lift", 0), ("turn", 2):
        (tmp_path / "data" / f"{label}.txt").write_bytes(printed(readings(level, 200)))
    mlptool.train_file("data", window=8, step=step, features="raw", epochs=30)
    chunks = NOISE, printed(readings(0, 25, 1)), printed(readings(0, 20, 2)), NOISE, printed(readings(2, 30, 1))
    (tmp_path / "log.txt").write_bytes(b"".join(chunks))
    with board(monkeypatch, *chunks) as port:
        heard = list(mlptool.listen(port))
    recalled = mlptool.recall("log.txt")
    events = [entry.pop("event") for entry in heard]
    assert list(filter(None, events)) == [each["label"] for each in recalled.events]
    assert [entry | {"file": "log.txt"} for entry in heard] == list(recalled.results)
    assert (heard[0]["label"], heard[-1]["label"]) == ("lift", "turn")


def test_a_calibration_is_not_taken_for_the_readings(monkeypatch):
    calibration = printed(readings(0, 30), "Calibrating... bias {}\r\n")
    for label in "lift", "turn":  # the second time, it is not refused for its other channels either
        with board(monkeypatch, calibration, printed(readings(1))) as port:
            result = mlptool.record(label, port=port)
        assert np.array_equal(np.loadtxt(result.file, delimiter=",", skiprows=1), readings(1))
    assert len(mlptool.read("data").x) == 120


def test_the_rate_of_a_recording_reaches_the_model(monkeypatch):
    monkeypatch.setattr(listening.Listener, "rate", 40)
    for level, label in enumerate(["lift", "turn"]):
        with board(monkeypatch, printed(readings(level))) as port:
            mlptool.record(label, port=port)
    assert mlptool.read("data", window=8).sample_format.rate == 40


@pytest.mark.parametrize(("status", "fewest"), [(b"battery 3.7 V\r\n", 7), (b"status\r\nall fine\r\n", 3)])
def test_status_lines_do_not_silence_a_model_and_another_rate_is_named(monkeypatch, tmp_path, status, fewest):
    def timed(x, step):
        return printed(np.c_[step * np.arange(len(x)), x], "millis:{},p:{},q:{},r:{}\r\n").splitlines(keepends=True)

    for label, level in ("lift", 0), ("turn", 2):
        (tmp_path / f"{label}.txt").write_bytes(b"".join(timed(readings(level, 100), 20)))
    mlptool.train_file(".", window=24, step=6, features="raw", epochs=5)
    lines, reporter, said = timed(readings(2), 10), Reporter(), []
    reporter.say = said.append
    with board(monkeypatch, b"".join(status * (n % 20 == 19) + line for n, line in enumerate(lines))) as port:
        assert len(list(mlptool.listen(port, reporter=reporter))) >= fewest
    assert any("100 Hz" in text and "50 Hz" in text for text in said)


@pytest.mark.parametrize("command", [["record", "lift", "--port"], ["recall", "--listen"]])
def test_ctrl_c_ends_the_commands_well(command):
    x = np.vstack([readings(0), readings(2)])
    mlptool.train(x, np.repeat(["lift", "turn"], 60), epochs=30).save("model.npz")
    own_end, port_end = pty.openpty()
    tty.setraw(port_end)
    os.set_blocking(own_end, False)
    arguments = [sys.executable, "-m", "mlptool", *command, os.ttyname(port_end), "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        heard = threading.Thread(target=lambda: next(line for line in process.stderr if "3 channels" in line))
        heard.start()
        while heard.is_alive():
            os.write(own_end, printed(x[:1]))
            time.sleep(0.03)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.stdout.readline())
        assert process.wait(20) == 0
    os.close(own_end), os.close(port_end)
    assert result["label"] == "lift"
    if command[0] == "record":
        assert result["ending"] == "stopped"
        assert len(np.loadtxt(result["file"], delimiter=",", skiprows=1)) == result["readings"] >= 10


@pytest.mark.parametrize("chunk", [printed(readings(0)), b"no line end " * 99, b"only words\n" * 99])
@pytest.mark.slow
def test_a_stream_of_any_length_takes_bounded_memory(chunk):
    stream = LogStream("port")
    tracemalloc.start()
    sizes = []
    for _ in range(2):
        for _ in range(25):
            stream.feed(chunk)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 25 * len(chunk) / 3
