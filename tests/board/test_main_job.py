import json
import re
import subprocess
import sys

import numpy as np
import pytest
import serial

from mlptool.emulation.virtual import virtual_url
from mlptool.link import protocol
from mlptool.link.connection import connect
from mlptool.workflows.flash import flash
from mlptool_export.emit.folder import export, load_export
from mlptool_export.toolchain import tools as toolchain
from support.board_jobs import invoke, model_hash, random_fixed, random_inputs, refusal, succeed


@pytest.mark.parametrize("board", ["virtual-m0", "virtual-m4"])
def test_the_board_scores_as_the_export_said(exported, board):
    folder = exported()
    promised = succeed(folder, "export", "--q15")["fixed_accuracy"]
    image = succeed(folder, "flash", "--board", board)["image"]
    result = succeed(folder, "test")
    assert (folder / image).read_bytes().startswith(b"\x7fELF")
    assert (result["mismatches"], result["retries"], result["board"], result["emulated"]) == (0, 0, board, True)
    assert result["accuracy"] == pytest.approx(promised)
    assert list(result["recall"]) == list("0123456789")
    assert np.trace(result["confusion"]) == round(result["accuracy"] * result["samples"])
    assert 10 < result["mean_microseconds"] <= result["max_microseconds"] < 2000


def test_the_demo_touches_no_file_and_says_that_it_is_emulated(tmp_path):
    (tmp_path / "model.npz").write_text("mine")
    (tmp_path / "goals.txt").write_text("mine")
    result = invoke(tmp_path, "demo", "--json")
    assert result.exit_code == 0
    assert '"mismatches": 0' in result.stdout
    assert len(result.stdout.splitlines()) == 1
    assert "emulated" in result.stderr
    assert "modelled" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]


def test_a_board_that_computes_something_else_fails(digits):
    source = digits / "build" / "model.c"
    wrapper = (
        "int model_predict(const model_input_t *x, int16_t *y) { int best = right(x, y); y[3] ^= 1; return best; }"
    )
    source.write_text(re.sub(r"int model_predict\(", "static int right(", source.read_text()) + wrapper)
    succeed(digits, "flash")
    result = invoke(digits, "test", "--limit", 7, "--json")
    assert (result.exit_code, json.loads(result.stdout)["mismatches"]) == (1, 7)


def test_each_missing_step_is_named(tmp_path, exported):
    assert "mlptool export" in refusal(tmp_path, "flash")
    folder = exported()
    assert "mlptool flash" in refusal(folder, "test")
    succeed(folder, "flash")
    succeed(folder, "export", "--q7")
    assert model_hash(folder) in refusal(folder, "test")
    assert "--target micropython" in refusal(folder, "flash", "--board", "micropython")
    assert "--board" in refusal(folder, "flash", "--port", folder / "port")


def test_a_missing_extra_gives_its_install_line(digits, monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda _: None)
    assert 'pip install ".[virtual]"' in refusal(digits, "flash")
    assert 'pip install ".[micropython]"' in succeed(digits, "boards")["install"]["mpremote"]


def test_regression_on_real_values_in_a_folder_with_an_odd_name(tmp_path):
    folder = tmp_path / "my $work, 100% é#1"
    folder.mkdir()
    rows = "".join(f"{x:.3f},{3 * x - 1:.3f}\n" for x in np.linspace(-2, 2, 200))
    (folder / "line.csv").write_text("x,y\n" + rows)
    succeed(folder, "train", "line.csv", "--hidden", 4)
    succeed(folder, "export", "-o", folder / "out", "--name", "line")
    succeed(folder, "flash", "--build", folder / "out")
    result = succeed(folder, "test", "line.csv", "--build", folder / "out")
    assert (result["samples"], result["mismatches"], result["recall"]) == (40, 0, {})  # the rest were learned
    assert result["accuracy"] > 0.99


def test_lines_longer_than_the_emulated_queues(tmp_path):
    fixed = random_fixed((1500, 2, 1200), inputs="counts")
    export(fixed, tmp_path)
    flash(tmp_path)
    inputs = random_inputs(fixed, 1)
    with connect(None, load_export(tmp_path)) as link:
        assert np.array_equal([reply.scores for reply in link.run(inputs)], fixed.run(inputs))


def test_a_person_can_type_the_protocol(digits):
    with serial.serial_for_url(virtual_url("virtual-m0", flash(digits / "build").image)) as port:
        port.reset_input_buffer()

        def typed(text):
            port.write(text)
            return protocol.parse(port.readline().strip())

        assert typed(b"hello\r").inputs == 64
        assert np.array_equal(typed(b"run 3,16, z62\r\n").scores, typed(b"run 3 16" + b" 0" * 62 + b"\n").scores)
        wrong = (b"help\n", b"run 1 2\n", b"run z65\n", b"run 256 z63\n", b"run -1 z63\n", b"run z64*00000000\n")
        assert [typed(line).cause for line in wrong] == ["command", "count", "count", "number", "number", "checksum"]


def test_the_start_script_needs_only_the_standard_library(request):
    script = request.config.rootpath / "tools" / "start.py"
    done = subprocess.run([sys.executable, "-S", script], capture_output=True, text=True)
    assert done.returncode == 2 and "start.py" in done.stderr
