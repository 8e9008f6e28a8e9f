"""Writing to a Pico through the drive of its boot ROM. One that is running is first sent there by a 1200-baud touch."""

import time
from contextlib import suppress
from pathlib import Path

from mlptool.board import devices
from mlptool.board.upload import Upload
from mlptool.board.upload.drive import copy_to
from mlptool.board.upload.restart import port_after_restart
from mlptool.link.wire import LOOK_AGAIN_SECONDS, Wire
from mlptool_firmware.boards import BAUD, Board
from mlptool_trainer.errors import MlptoolError

TOOLS = ()
TOUCH_BAUD = 1200
MOUNT_SECONDS = 15.0
BY_HAND = "Hold its BOOTSEL button while you plug it in"


def write(upload: Upload) -> str:
    """A Pico whose drive is showing comes before one that is running, unless that one's port is named."""
    board, (port, drive) = upload.board, upload.port_and_drive
    if not port and not drive:
        drive = _only_drive(board, drives_of(board))
        port = None if drive else _only_running(board)
    if port and not (drive and devices.drive_at(drive)):
        upload.say(f"Restarting the {board.name} on {port} into its drive.")
        drive = _drive_after_touch(board, port, drive)
    assert drive
    _check_drive(board, drive)

    others = [each for each in devices.usb_ports() if not (port and devices.same_port(each.device, port))]
    upload.say(f"Copying to {drive}.")
    copy_to(upload.image.with_suffix(".uf2"), drive)
    return port_after_restart(board, port, others)


def drives_of(board: Board) -> list[Path]:
    return [drive.path for drive in devices.drives() if drive.unique_id == board.uf2_id]


def _only_drive(board: Board, found: list[Path]) -> Path | None:
    if len(found) > 1:
        raise MlptoolError(f"More than one drive is a {board.name}: {', '.join(map(str, found))}. Choose with --drive.")
    return found[0] if found else None


def _only_running(board: Board) -> str:
    if not any(board.name in port.boards for port in devices.usb_ports()):
        raise MlptoolError(
            f"No drive or port identifies itself as a {board.name}{devices.port_hint()}. {BY_HAND}, and flash again "
            f"when the drive {board.uf2_id} is mounted."
        )
    return devices.only_port(board.name)


def _drive_after_touch(board: Board, port: str, named: Path | None) -> Path:
    others = drives_of(board)
    Wire(port, BAUD).close()  # a missing, busy or forbidden port gets its advice here
    with suppress(MlptoolError):  # the board may be gone before the port is fully open
        Wire(port, TOUCH_BAUD).close()
    give_up = time.monotonic() + MOUNT_SECONDS
    while time.monotonic() < give_up:
        if named and devices.drive_at(named):
            return named
        if not named and (drive := _only_drive(board, [new for new in drives_of(board) if new not in others])):
            return drive
        time.sleep(LOOK_AGAIN_SECONDS)
    raise MlptoolError(
        f"The drive {board.uf2_id} did not appear for the board on {port}. If this system mounts no drives by itself, "
        f"mount it and flash again. Or the board's program ignores the 1200-baud touch. {BY_HAND}."
    )


def _check_drive(board: Board, path: Path) -> None:
    drive = devices.drive_at(path)
    if drive is None:
        raise MlptoolError(f"{path} has no INFO_UF2.TXT, so it is not the drive of a {board.name}. {BY_HAND}.")
    if drive.unique_id != board.uf2_id:
        other = " or ".join(drive.boards) or drive.unique_id
        raise MlptoolError(f"{path} is the drive of another board ({other}), so nothing was written. Check --board.")
