"""Real avrdude and real bootloaders, and the exported library under Arduino's own builder, all in simavr."""

import json
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from intelhex import IntelHex

from mlptool.board.capacity import fits
from mlptool.board.devices import UsbPort
from mlptool.board.flash_record import last_flash
from mlptool.board.upload import avrdude
from mlptool.link.connection import Link
from mlptool.workflows.flash import flash
from mlptool_export.emit.folder import export, load_export
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.features.composition import FramedStage
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from support.board_jobs import random_fixed, random_inputs, refusal, succeed
from support.emulators import MEGA, OLD_NANO, OPTIBOOT, simavr
from support.feature_models import feature_model


@pytest.mark.parametrize(
    ("board", "bootloader", "usb_id"),
    [
        ("uno", OPTIBOOT, (0x2341, 0x0043)),
        ("nano", OPTIBOOT, None),
        ("nano", OLD_NANO, None),
        ("mega", MEGA, (0x2341, 0x0042)),
    ],
)
def test_flash_and_test_through_a_bootloader(digits, plugged_in, board, bootloader, usb_id):
    with simavr(digits, bootloader) as port:
        plugged_in["ports"] = [UsbPort(port, usb_id or (0x1A86, 0x7523))]
        succeed(digits, "flash", "--board", board, *([] if usb_id else ["--port", port]))
        result = succeed(digits, "test", "--limit", 40)
    assert (result["samples"], result["mismatches"], result["retries"], result["board"]) == (40, 0, 0, board)
    assert 1000 < result["mean_microseconds"] < 20_000


def test_another_chip_is_not_written(digits, monkeypatch):
    monkeypatch.setitem(BOARDS, "mega", replace(BOARDS["mega"], bootloader=BOARDS["uno"].bootloader))
    with simavr(digits, OPTIBOOT) as port:
        assert "atmega2560" in refusal(digits, "flash", "--board", "mega", "--port", port)


def test_a_write_that_reads_back_wrong_is_noticed(digits, monkeypatch):
    """Real avrdude is made to verify the image against flash that it has not written."""
    run = avrdude._run
    monkeypatch.setattr(avrdude, "_run", lambda words, folder: run([w.replace(":w:", ":v:") for w in words], folder))
    with simavr(digits, OPTIBOOT) as port:
        assert port in refusal(digits, "flash", "--board", "uno", "--port", port)
    assert last_flash(digits / "build") is None


def build_sketch(folder, sketch, board="uno"):
    """From the zip file, as the IDE would install it."""
    with zipfile.ZipFile(folder / "build" / "model.zip") as archive:
        archive.extractall(folder / "libraries")
    output = folder / f"{sketch}-build"
    output.mkdir()
    places = [
        "-hardware",
        "/usr/share/arduino/hardware",
        "-hardware",
        "/usr/share/arduino-builder",
        "-tools",
        "/usr/bin",
    ]
    options = ["-fqbn", f"arduino:avr:{board}", "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
    source = folder / "libraries" / "model" / "examples" / sketch / f"{sketch}.ino"
    subprocess.run(
        ["arduino-builder", *places, *options, "-libraries", folder / "libraries", "-build-path", output, source],
        check=True,
    )
    (output / "sketch.bin").write_bytes(IntelHex(str(output / f"{sketch}.ino.hex")).tobinstr())
    return output / "sketch.bin"


def test_the_library_builds_and_its_test_sketch_passes(exported):
    folder = exported("--target", "arduino")
    assert json.loads((folder / "build" / "model" / "library.json").read_text())["name"] == "model"
    assert build_sketch(folder, "Minimal").stat().st_size > 4000
    with simavr(folder, OPTIBOOT, build_sketch(folder, "SerialTest")) as port:
        result = succeed(folder, "test", "--port", port, "--limit", 40)
    assert (result["mismatches"], result["retries"], result["board"]) == (0, 0, "arduino")
    succeed(folder, "flash")


def test_the_minimal_sketch_streams_a_window_that_is_larger_than_the_ram(tmp_path):
    frames = FramedStage(SpectrumStage.of(32, 1, 2, "even"), AverageStage.over(64, 2), window=2048, channels=1, hop=32)
    export(feature_model([frames], window=2048, channels=1), tmp_path / "build", target="arduino", core="avr")
    assert build_sketch(tmp_path, "Minimal").stat().st_size > 4000


def test_a_library_for_one_core_fills_the_reach_of_a_mega(tmp_path):
    fixed = random_fixed((300, 96, 10))
    export(fixed, tmp_path / "build", target="arduino", core="avr")
    inputs, image = random_inputs(fixed, 1)[-2:], build_sketch(tmp_path, "SerialTest", "mega:cpu=atmega2560")
    assert image.stat().st_size > 65_536
    with simavr(tmp_path, MEGA, image) as port, Link(port, fixed, has_bootloader=True) as link:
        assert np.array_equal([reply.scores for reply in link.run(inputs)], fixed.run(inputs))


def test_784_byte_samples_lose_nothing_in_a_64_byte_buffer(tmp_path):
    fixed = random_fixed((784, 16, 10), "q7")
    export(fixed, tmp_path / "build", target="arduino")
    inputs = random_inputs(fixed, 3)
    with simavr(tmp_path, OPTIBOOT, build_sketch(tmp_path, "SerialTest")) as port, Link(port, fixed) as link:
        assert np.array_equal([reply.scores for reply in link.run(inputs)], fixed.run(inputs))
    assert link.retries == 0


@pytest.mark.parametrize(("board", "bootloader"), [("uno", OPTIBOOT), ("mega", MEGA)])
def test_the_timer_counts_microseconds_across_its_wraps(digits, board, bootloader):
    source = digits / "build" / "model.c"
    source.write_text("#include <util/delay_basic.h>\nint model_predict(void) { _delay_loop_2(50000); return 0; }")
    image = digits / succeed(digits, "flash", "--board", board, "--no-upload")["image"]
    fixed = load_export(digits / "build").fixed
    with simavr(digits, bootloader, image.with_suffix(".bin")) as port, Link(port, fixed, has_bootloader=True) as link:
        times = [reply.microseconds for reply in link.run(random_inputs(fixed, 8))]
    assert all(12_500 <= time < 12_900 for time in times), times  # 200,000 cycles, and the UART's interrupts


@pytest.mark.parametrize(
    ("board", "bootloader", "shapes"),
    [
        ("mega", MEGA, [(300, width, 10) for width in range(110, 0, -1)]),  # up to the reach of LPM
        ("uno", OPTIBOOT, [(inputs, 8, 10) for inputs in range(1700, 0, -20)]),  # up to the last bytes of RAM
    ],
)
def test_the_largest_model_that_is_accepted_runs(tmp_path, board, bootloader, shapes):
    fixed = next(fixed for fixed in map(random_fixed, shapes) if fits(fixed, BOARDS[board]))
    export(fixed, tmp_path)
    image = flash(tmp_path, board, upload=False).image.with_suffix(".bin")
    inputs = random_inputs(fixed, 1)[-3:]
    with simavr(tmp_path, bootloader, image) as port, Link(port, fixed, has_bootloader=True) as link:
        assert np.array_equal([reply.scores for reply in link.run(inputs)], fixed.run(inputs))
    assert link.retries == 0


def test_a_mega_on_a_port_that_is_not_known_to_restart_it_gets_out_of_its_bootloader(exported):
    """That bootloader stays for as long as bytes keep coming, so the hellos must stop for a while."""
    folder = exported("--target", "arduino")
    with simavr(folder, MEGA, build_sketch(folder, "SerialTest", "mega:cpu=atmega2560")) as port:
        assert succeed(folder, "test", "--port", port, "--limit", 3)["mismatches"] == 0
