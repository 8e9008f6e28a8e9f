import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from mlptool.link import protocol
from mlptool_export.emit.folder import export
from mlptool_export.emit.serial_test import serial_test_files
from mlptool_trainer.model.sample_format import SampleFormat
from support.board_jobs import random_fixed

SEEDS = ("hello 5", "run 1 2 3 4 5", "run -32768 z3 32767", "run z99999999999", "listen 0 0 1 2", "listen 0 2 z2")


@pytest.mark.parametrize("form", [SampleFormat(), SampleFormat(window=5, step=2)], ids=["samples", "events"])
def test_the_parser_survives_fuzzing_under_sanitizers(tmp_path, form):
    fixed = random_fixed((5, 3, 2), inputs="counts")
    fixed = replace(fixed, model=replace(fixed.model, sample_format=form))
    export(fixed, tmp_path)
    for name, text in serial_test_files(fixed, "model").items():
        (tmp_path / name).write_text(text)
    (tmp_path / "corpus").mkdir()
    for number, text in enumerate(SEEDS):
        (tmp_path / "corpus" / str(number)).write_bytes(protocol.request(text).line)
    flags = [
        "-std=c99",
        "-O0",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsanitize=fuzzer,address,undefined",
        "-fno-sanitize-recover",
    ]
    sources = [Path(__file__).with_name("fuzz_serial.c"), *tmp_path.glob("*.c")]
    subprocess.run(["clang", *flags, "-I.", *sources, "-o", "fuzz"], cwd=tmp_path, check=True)
    command = ["./fuzz", "-seed=1", "-runs=20000", "-max_len=120", "-timeout=10", "corpus"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Done 20000 runs" in done.stderr
