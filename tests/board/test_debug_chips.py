"""micro:bit and Nucleo: the images on QEMU, and finding and writing to their drives."""

import json
import threading
import time
from contextlib import contextmanager

import pytest

from mlptool.board.devices import UsbPort
from mlptool.board.upload import pyocd
from mlptool_firmware.boards import BOARDS
from support.board_jobs import refusal, succeed
from support.emulators import qemu

DAPLINK, ST_LINK = (0x0D28, 0x0204), (0x0483, 0x374B)
MICROBIT_ID, OTHER_MICROBIT_ID, V2_ID = "9901" + "1e" * 22, "9900" + "2" * 44, "9904" + "3" * 44


def plug_drive(plugged_in, path, unique_id):
    path.mkdir()
    if unique_id.startswith("99"):
        (path / "DETAILS.TXT").write_bytes(f"# DAPLink Firmware\r\nUnique ID: {unique_id}\r\n".encode())
    else:
        (path / "MBED.HTM").write_text(f'<meta http-equiv="refresh" content="0; url=device/?code={unique_id}"/>')
    plugged_in["drives"].append(path)
    return path


@contextmanager
def debug_chip(drive, failure=None):
    """Swallows what is copied to the drive, as the chip does. Yields what it got."""
    received, stop = {}, threading.Event()

    def watch():
        while not stop.wait(0.02):
            for path in drive.glob("mlptool.*"):
                time.sleep(0.1)
                received[path.suffix] = path.read_bytes()
                (drive / "FAIL.TXT").write_text(failure) if failure else (drive / "FAIL.TXT").unlink(missing_ok=True)
                path.unlink()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield received
    finally:
        stop.set()
        thread.join()


def built(folder, board, suffix):
    return (folder / succeed(folder, "flash", "--board", board, "--no-upload")["image"]).with_suffix(suffix)


@pytest.mark.parametrize(
    ("board", "machine", "usb_id", "unique_id", "suffix"),
    [
        ("microbit", "microbit", DAPLINK, MICROBIT_ID, ".hex"),
        ("nucleo-f401re", "netduinoplus2", ST_LINK, "07200221", ".bin"),
        ("nucleo-f411re", "netduinoplus2", ST_LINK, "07400221", ".bin"),
        ("nucleo-f446re", "netduinoplus2", ST_LINK, "07770221", ".bin"),
    ],
)
def test_the_file_that_reaches_the_drive_passes_on_qemu(digits, plugged_in, board, machine, usb_id, unique_id, suffix):
    image = built(digits, board, suffix)
    running = image.read_bytes()
    drive = plug_drive(plugged_in, digits / "drive", unique_id)
    (drive / "FAIL.TXT").write_text("from an earlier attempt")
    with qemu(machine, image) as port, debug_chip(drive) as received:
        plugged_in["ports"] = [UsbPort(port, usb_id, unique_id.upper())]  # as Windows gives it
        succeed(digits, "flash", "--board", board)
        result = succeed(digits, "test", "--limit", 60)
    assert received == {suffix: running}
    assert (result["samples"], result["mismatches"], result["retries"], result["board"]) == (60, 0, 0, board)
    assert result["max_microseconds"] > 0


def test_fail_txt_is_reported(digits, plugged_in):
    plugged_in["ports"] = [UsbPort(str(digits / "port"), DAPLINK, V2_ID)]
    with debug_chip(plug_drive(plugged_in, digits / "drive", V2_ID), "error: The transfer timed out.\r\ntype: user"):
        assert "The transfer timed out. type: user" in refusal(digits, "flash", "--board", "microbit-v2")


def test_of_two_alike_only_the_named_one_is_written(digits, plugged_in):
    first, second = (plug_drive(plugged_in, digits / name[:4], name) for name in (MICROBIT_ID, OTHER_MICROBIT_ID))
    plugged_in["ports"] = [UsbPort(str(digits / name), DAPLINK, name) for name in (MICROBIT_ID, OTHER_MICROBIT_ID)]
    assert "--port" in refusal(digits, "flash", "--board", "microbit")
    with debug_chip(second, "stop here"):
        for port in (digits / OTHER_MICROBIT_ID, second):
            assert "stop here" in refusal(digits, "flash", "--board", "microbit", "--port", port)
    assert [path.name for path in first.iterdir()] == ["DETAILS.TXT"]


def test_what_is_not_the_named_board_is_never_written(digits, plugged_in, monkeypatch):
    monkeypatch.setattr(pyocd, "_run", lambda *_: '{"boards": [{"unique_id": "066B", "target": "stm32f411retx"}]}')
    drives = [plug_drive(plugged_in, digits / name[:4], name) for name in (V2_ID, "07400221")]
    ports = {"v2": (DAPLINK, V2_ID), "f411": (ST_LINK, "066B"), "printer": ((0x1A86, 0x7523), None)}
    plugged_in["ports"] = [UsbPort(str(digits / name), *facts) for name, facts in ports.items()]
    assert "--port" in refusal(digits, "flash", "--board", "microbit")
    assert "--drive" in refusal(digits, "flash", "--board", "nucleo-f401re")
    assert str(digits / "printer") in refusal(digits, "flash", "--board", "nano")
    assert [len(list(drive.iterdir())) for drive in drives] == [1, 1]

    listing = succeed(digits, "boards")
    assert [board["name"] for board in listing["boards"]] == [*BOARDS, "micropython"]
    assert [drive["boards"] for drive in listing["drives"]] == [["microbit-v2"], ["nucleo-f411re"]]
    assert listing["ports"][0]["boards"] == ["microbit-v2"]


def test_without_a_drive_pyocd_writes(digits, plugged_in, monkeypatch):
    from pyocd.__main__ import PyOCDTool

    commands = []

    def run(*arguments):
        commands.append(PyOCDTool().build_parser().parse_args(arguments))
        return json.dumps({"boards": [{"unique_id": MICROBIT_ID, "target": "nrf51"}]})

    monkeypatch.setattr(pyocd, "_run", run)
    image = built(digits, "microbit", ".hex")
    with qemu("microbit", image) as port:
        plugged_in["ports"] = [UsbPort(port, DAPLINK, MICROBIT_ID.upper())]
        succeed(digits, "flash", "--board", "microbit")
    assert (commands[-1].unique_id, commands[-1].target_override, commands[-1].file) == (
        MICROBIT_ID,
        "nrf51822",
        [str(image)],
    )


def test_pyocd_names_each_board_and_chip_as_the_table_does():
    from pyocd.board.board_ids import BOARD_ID_TO_INFO

    for board in BOARDS.values():
        assert all(board.chip.name.startswith(BOARD_ID_TO_INFO[code].target) for code in board.mbed_ids)


def test_a_board_is_found_again_under_another_port_name(digits, plugged_in):
    image = built(digits, "microbit", ".hex")
    with qemu("microbit", image) as port, debug_chip(plug_drive(plugged_in, digits / "drive", MICROBIT_ID)):
        plugged_in["ports"] = [UsbPort(port, DAPLINK, MICROBIT_ID)]
        succeed(digits, "flash", "--board", "microbit")
        plugged_in["ports"] = [UsbPort(port, DAPLINK, OTHER_MICROBIT_ID)]
        assert port in refusal(digits, "test")
        with qemu("microbit", image) as other:
            plugged_in["ports"].append(UsbPort(other, DAPLINK, MICROBIT_ID))
            assert succeed(digits, "test", "--limit", 3)["mismatches"] == 0
