"""`flash` through arduino-cli, with a stand-in for that program."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mlptool.board import arduino_cli
from mlptool.board.capacity import fits
from mlptool.board.devices import UsbPort
from mlptool.board.names import board_named, board_to_flash
from mlptool.board.upload import restart
from mlptool.link.connection import Link
from mlptool_export.emit.folder import export
from mlptool_firmware.boards import BOARDS
from mlptool_firmware.timing import XTENSA_FACTOR
from mlptool_trainer.errors import MlptoolError
from support import arduino_cli_stand_in
from support.board_jobs import invoke, random_fixed, random_inputs, refusal, succeed
from support.emulators import OPTIBOOT, on_pty, simavr
from support.pico.plugged import mount

CORES = ["arduino:avr", "arduino:samd", "arduino:mbed_nano", "esp32:esp32", "teensy:avr", "rp2040:rp2040"]
NANO_ESP32 = "esp32:esp32:nano_nora"
ESPRESSIF, CH340 = (0x303A, 0x1001), (0x1A86, 0x7523)


class StandIn:
    def __init__(self, home):
        self.home, program = home, home / "arduino-cli"
        home.mkdir(parents=True)
        program.write_text(f"#!{sys.executable} -S\n{Path(arduino_cli_stand_in.__file__).read_text()}")
        program.chmod(0o755)
        (home / "package_index.json").touch()
        self.set()

    def set(self, **machine):
        (self.home / "machine.json").write_text(json.dumps({"cores": CORES} | machine))

    def calls(self, command=None):
        calls = map(json.loads, (self.home / "calls").read_text().splitlines())
        return [call for call in calls if command in (None, call["command"])]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return StandIn(tmp_path / "bin")


@pytest.fixture
def restarts_as(plugged_in, monkeypatch):
    """The board is at the port `before`. Once it is written it leaves that, and runs its sketch at the port `after`."""
    upload = arduino_cli.upload_sketch

    def arrange(before, after):
        def upload_and_restart(fqbn, sketch, output, address):
            result = upload(fqbn, sketch, output, address)
            if before:
                Path(before.device).unlink()
                plugged_in["ports"].remove(before)
            plug(after, [output / "SerialTest.ino.elf"])
            return result

        monkeypatch.setattr(arduino_cli, "upload_sketch", upload_and_restart)
        if before:
            plug(before, ["sleep", "60"])

    def plug(port, program):
        Path(port.device).symlink_to(running.enter_context(on_pty(program)))
        plugged_in["ports"].append(port)

    with ExitStack() as running:
        yield arrange


def detected(address, *fqbns, protocol="serial", label=None, hardware_id=""):
    port = {"address": str(address), "label": label or str(address), "protocol": protocol, "properties": {}}
    port |= {"hardware_id": hardware_id} if hardware_id else {}
    return {"port": port} | ({"matching_boards": [{"name": "A board", "fqbn": f} for f in fqbns]} if fqbns else {})


def test_any_fqbn_is_built_written_and_tested(digits, cli):
    with simavr(digits, OPTIBOOT) as port:
        network = detected("192.0.2.1", "arduino:avr:uno", protocol="network")
        cli.set(detected_ports=[detected(digits / "ttyS0"), network, detected(port, "arduino:avr:uno")])
        flashed = succeed(digits, "flash", "--board", "arduino:avr:uno")
        result = succeed(digits, "test", "--limit", 10)
    assert (flashed["port"], Path(flashed["image"]).name) == (port, "arduino-avr-uno.elf")
    assert (result["samples"], result["mismatches"], result["board"]) == (10, 0, "arduino:avr:uno")


@pytest.mark.parametrize("usb_id", [ESPRESSIF, CH340])
def test_an_esp32_s3_answers_on_either_of_its_sockets(exported, cli, restarts_as, usb_id, monkeypatch):
    monkeypatch.setattr("mlptool.board.devices.restarts_when_opened", lambda _: False)
    folder = exported("--target", "arduino", "--name", "digits", "-o", 'my "work", é')
    port, build = UsbPort(str(folder / "port"), usb_id), ("--build", 'my "work", é')
    cli.set(wired_to_uart=int(usb_id == CH340))
    restarts_as(port, port)
    succeed(folder, "flash", "--board", "ESP32-S3", *build, *(["--port", port.device] if usb_id == CH340 else []))
    assert succeed(folder, "test", *build, "--limit", 5)["board"] == "esp32-s3"
    assert {call["fqbn"] for call in cli.calls() if "fqbn" in call} == {"esp32:esp32:esp32s3:CDCOnBoot=cdc"}


@pytest.mark.parametrize("board", ["esp32-s3", "arduino:samd:mkrzero"])
def test_long_requests_pass_a_core_that_drops_what_overflows_its_queue(tmp_path, cli, restarts_as, board):
    fixed = random_fixed((784, 4, 10))
    export(fixed, tmp_path / "build")
    port = UsbPort(str(tmp_path / "port"), ESPRESSIF)
    restarts_as(port, port)
    succeed(tmp_path, "flash", "--board", board, "--port", port.device)
    inputs = random_inputs(fixed, 6)
    with Link(port.device, fixed) as link:
        assert np.array_equal([reply.scores for reply in link.run(inputs)], fixed.run(inputs))
    assert link.retries == 0


@pytest.mark.parametrize("ids", [("ecda3b60", "ECDA3B60"), ("", "ECDA3B60"), ("", "")])
@pytest.mark.parametrize("named", [None, "1-7.1"])
def test_a_nano_esp32_that_is_listed_twice_is_one_board(digits, cli, restarts_as, ids, named):
    port = UsbPort(str(digits / "port"), (0x2341, 0x0070), "ECDA3B60")
    dfu = detected("1-7.1", NANO_ESP32, protocol="dfu", hardware_id=ids[0])
    cli.set(
        detected_ports=[dfu, detected(port.device, NANO_ESP32, hardware_id=ids[1])], updated_upload_port=dfu["port"]
    )
    restarts_as(port, port)
    assert succeed(digits, "flash", "--board", NANO_ESP32, *(["--port", named] if named else []))["port"] == port.device
    assert cli.calls("upload")[0]["port"] == port.device


def test_a_second_nano_esp32_in_its_bootloader_is_another_board(digits, cli):
    dfu = detected("1-7.1", NANO_ESP32, protocol="dfu", hardware_id="AAAA")
    cli.set(detected_ports=[dfu, detected(digits / "port", NANO_ESP32, hardware_id="BBBB")])
    assert "--port" in refusal(digits, "flash", "--board", NANO_ESP32)
    assert not cli.calls("upload")


@pytest.mark.parametrize("reported", ["the new port", "the bootloader's port", "another device"])
def test_the_port_is_found_again(digits, cli, plugged_in, restarts_as, reported):
    ports = {name: str(digits / name) for name in ("the new port", "the bootloader's port", "another device")}
    is_told = reported == "the new port"
    before = UsbPort(str(digits / "old"), (0x2341, 0x804F), None if is_told else "ab12")
    plugged_in["ports"].append(UsbPort(ports["another device"], CH340))
    restarts_as(before, UsbPort(ports["the new port"], before.usb_id, "AB12"))
    cli.set(
        detected_ports=[detected(before.device, "arduino:samd:mkrzero")],
        updated_upload_port=detected(ports[reported])["port"],
    )
    assert succeed(digits, "flash", "--board", "arduino:samd:mkrzero")["port"] == ports["the new port"]


@pytest.mark.parametrize("has_port", [True, False])
def test_a_teensy_is_written_at_its_own_address(digits, cli, restarts_as, has_port):
    old, new = (UsbPort(str(digits / name), (0x16C0, 0x0483), "16085350") for name in ("old", "new"))
    label = f"{old.device} Serial" if has_port else "Bootloader"
    own = detected("usb1/1-6", "teensy:avr:teensy40", protocol="teensy", label=label)
    cli.set(detected_ports=[own, *[detected(old.device)] * has_port], updated_upload_port=own["port"])
    restarts_as(old if has_port else None, new)
    assert succeed(digits, "flash", "--board", "teensy40")["port"] == new.device
    assert cli.calls("upload")[0]["port"] == "usb1/1-6"


def test_a_new_pico_2_gets_its_file_through_its_drive(digits, cli, plugged_in, monkeypatch):
    monkeypatch.setattr(restart, "RETURN_SECONDS", 0)
    drive = mount(plugged_in, digits / "RP2350", "RP2350")
    assert "--port" in refusal(digits, "flash", "--board", "pico2")
    assert (drive / "mlptool.uf2").read_bytes() == (digits / "build/firmware/pico2.uf2").read_bytes()


def test_no_port_is_written_unless_it_is_identified_or_named(digits, cli, plugged_in):
    plugged_in["ports"] = [UsbPort(str(digits / "printer"), CH340)]
    cli.set(detected_ports=[detected(digits / "printer"), detected(digits / "uno", "arduino:avr:uno")])
    assert str(digits / "printer") in refusal(digits, "flash", "--board", "esp32")
    plugged_in["ports"] += [UsbPort(str(digits / name), ESPRESSIF) for name in ("first", "second")]
    assert "--port" in refusal(digits, "flash", "--board", "esp32-c3")
    assert not cli.calls("upload")


@pytest.mark.parametrize("version", [{}, {"before_1.0": True}])
def test_a_missing_core_gives_its_install_line(digits, cli, version):
    cli.set(cores=[], **version)
    assert "core install teensy:avr --additional-urls https://" in refusal(digits, "flash", "--board", "teensy41")
    cli.set(**version)
    assert refusal(digits, "flash", "--board", "uno-r4-wifi").endswith("arduino-cli core install arduino:renesas_uno")
    assert not cli.calls("compile")


def test_one_that_has_never_run_is_not_made_to_download_its_indexes(digits, cli):
    (cli.home / "package_index.json").unlink()
    assert "core install esp32:esp32" in refusal(digits, "flash", "--board", "esp32")
    assert [call["command"] for call in cli.calls()] == ["config"]


@pytest.mark.parametrize(
    "resources", ["Applications/Arduino IDE.app/Contents/Resources", "Local/Programs/Arduino IDE/resources"]
)
def test_it_is_found_inside_the_ide(digits, monkeypatch, resources):
    monkeypatch.setenv("PATH", str(digits / "nothing"))
    monkeypatch.setenv("HOME", str(digits))
    monkeypatch.setenv("LOCALAPPDATA", str(digits / "Local"))
    assert arduino_cli.ARDUINO_CLI.install in refusal(digits, "flash", "--board", "esp32")
    cli = StandIn(digits / resources / "app/lib/backend/resources")
    assert f'"{cli.home / "arduino-cli"}" core install' in refusal(digits, "flash", "--board", "uno-r4-minima")


def test_each_failure_is_one_line_with_the_tools_own_cause(digits, cli):
    cli.set(compiler_err="/x/ld: region `FLASH' overflowed by 96 bytes\ncollect2: error: ld returned 1 exit status\n")
    assert "region `FLASH' overflowed by 96" in refusal(digits, "flash", "--board", "arduino:samd:tian")
    cli.set(uploader_err="\nA fatal error occurred: This chip is ESP32-S3, not ESP32. Wrong --chip argument?\n")
    with on_pty(["sleep", "60"]) as port:
        assert "This chip is ESP32-S3" in refusal(digits, "flash", "--board", "esp32", "--port", port)


def test_the_weights_go_to_ram_where_bench_says_so(digits, cli):
    assert succeed(digits, "bench", "--board", "nano-33-ble")["with_weights_in_ram"]
    image = succeed(digits, "flash", "--board", "nano-33-ble", "--no-upload")["image"]
    symbols = subprocess.run(["nm", image], capture_output=True, text=True, check=True).stdout
    assert {line.split()[1] for line in symbols.splitlines() if "_weights" in line} == {"d"}


def test_bench_and_the_size_check_know_the_short_names(digits, tmp_path):
    for name, core, words in (("esp32", "xtensa", str(XTENSA_FACTOR)), ("esp32-c3", "rv32", "instruction")):
        assert succeed(digits, "bench", "--board", name)["core"] == core
        assert words in invoke(digits, "bench", "--board", name).output
    export(random_fixed((784, 128, 10)), tmp_path / "large")
    assert f"{BOARDS['uno-r4-minima'].flash_bytes:,}" in refusal(
        digits, "flash", "--board", "uno-r4-minima", "--build", "large"
    )
    cramped = replace(BOARDS["nano-33-ble"], stack_bytes=100)
    assert [fits(random_fixed((9, 7, 4)), board) for board in (BOARDS["nano-33-ble"], cramped)] == [True, False]


def test_names_and_fqbns():
    assert board_named("Teensy 4.0") is board_named("teensy:avr:teensy40") is BOARDS["teensy40"]
    assert board_to_flash("esp32:esp32:esp32c3").fqbn == BOARDS["esp32-c3"].fqbn
    assert board_to_flash("esp32:esp32:esp32s3:PSRAM=opi").fqbn.endswith(":CDCOnBoot=cdc,PSRAM=opi")
    assert board_to_flash("esp32:esp32:esp32s3:CDCOnBoot=default").fqbn.endswith("s3:CDCOnBoot=default")
    for name, advice in (("uno-r4", "uno-r4-minima.*uno-r4-wifi"), ("a:b", "VENDOR"), ('a:b:c");', "VENDOR")):
        with pytest.raises(MlptoolError, match=advice):
            board_to_flash(name)
