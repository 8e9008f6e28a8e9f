"""`flash --board pico` and `test`, from the drive to the USB serial port, in rp2040js."""

import pytest

from mlptool.board.devices import UsbPort
from mlptool.board.upload import boot_drive, restart
from support.board_jobs import model_hash, refusal, succeed
from support.emulators import on_pty
from support.pico import ENVIRONMENT, node
from support.pico.plugged import PluggedPico, mount

PICO, MICROPYTHON_PICO = (0x2E8A, 0x000A), (0x2E8A, 0x0005)


def test_the_first_flash_needs_the_button_and_the_second_does_not(digits, plugged_in):
    with PluggedPico(digits, plugged_in) as pico:
        assert succeed(digits, "boards")["drives"][0]["boards"] == ["pico"]
        succeed(digits, "flash", "--board", "pico")
        succeed(digits, "export", "--q7")
        assert model_hash(digits) in refusal(digits, "test")
        assert succeed(digits, "flash", "--board", "pico")["port"].endswith("ttyACM2")
        result = succeed(digits, "test", "--limit", 30)
    assert (result["samples"], result["mismatches"], result["retries"], result["board"]) == (30, 0, 0, "pico")
    assert pico.starts == 2


def test_it_passes_behind_the_emulators_own_host_in_the_time_that_bench_gives(digits):
    image = digits / succeed(digits, "flash", "--board", "pico", "--no-upload")["image"]
    with on_pty(node("own_host.js", image.with_suffix(".uf2")), env=ENVIRONMENT) as port:
        result = succeed(digits, "test", "--port", port, "--limit", 60)
    assert (result["samples"], result["mismatches"], result["retries"]) == (60, 0, 0)
    bench = succeed(digits, "bench", "--board", "pico")
    assert bench["runs_from_ram"]
    assert result["mean_microseconds"] == pytest.approx(bench["mean_microseconds"], rel=0.1)


def test_a_pico_that_is_running_beside_it_is_left_alone(digits, plugged_in):
    plugged_in["ports"].append(UsbPort(str(digits / "other"), PICO, "0123"))
    with PluggedPico(digits, plugged_in):
        assert succeed(digits, "flash", "--board", "pico")["port"].endswith("ttyACM1")


def test_what_is_not_a_pico_is_never_written(digits, plugged_in):
    plugged_in["ports"] = [UsbPort(str(digits / "port"), MICROPYTHON_PICO)]
    others = [mount(plugged_in, digits / name, name) for name in ("RP2350", "SAMD21G18A-Feather-v0")]
    assert "BOOTSEL" in refusal(digits, "flash", "--board", "pico")
    assert "pico2" in refusal(digits, "flash", "--board", "pico", "--drive", others[0])
    assert "INFO_UF2.TXT" in refusal(digits, "flash", "--board", "pico", "--port", digits)
    picos = [mount(plugged_in, digits / name) for name in ("first", "second")]
    assert "--drive" in refusal(digits, "flash", "--board", "pico")
    assert [len(list(drive.iterdir())) for drive in others + picos] == [1] * 4


def test_a_drive_or_a_port_that_does_not_come_is_named(digits, plugged_in, monkeypatch):
    monkeypatch.setattr(boot_drive, "MOUNT_SECONDS", 0.2)
    monkeypatch.setattr(restart, "RETURN_SECONDS", 0.2)
    other_device = mount(plugged_in, digits / "other_device")
    with on_pty(["sleep", "60"]) as port:
        assert "RPI-RP2" in refusal(digits, "flash", "--board", "pico", "--port", port)
    assert not list(other_device.glob("*.uf2"))
    assert "--port" in refusal(digits, "flash", "--board", "pico")
