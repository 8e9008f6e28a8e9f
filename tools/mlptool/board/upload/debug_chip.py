"""Writing through the debug chip of a micro:bit or Nucleo: by its USB drive or, where none is mounted, by pyOCD."""

from pathlib import Path

from mlptool.board import devices
from mlptool.board.upload import Upload, pyocd
from mlptool.board.upload import drive as drive_copy
from mlptool_export.toolchain.tools import PYOCD
from mlptool_firmware.boards import BOARDS, DAPLINK, Board
from mlptool_trainer.errors import MlptoolError

TOOLS = ()  # pyOCD is needed only where no drive is mounted


def write(upload: Upload) -> str:
    """Returns the board's serial port. The port and the drive are both found before anything is written."""
    board, image, say = BOARDS[upload.board_name], upload.image, upload.say
    port, drive = upload.port_and_drive
    if drive and not drive.is_dir():
        raise MlptoolError(f"There is no drive {drive}.")
    port = port or _port_of(drive) or devices.only_port(board.name)
    usb = devices.usb_port(port)
    usb_serial = usb.serial_number if usb else None

    if drive := drive or _drive_of(board, usb_serial):
        say(f"Copying to {drive}.")
        drive_copy.write(image.with_suffix(".hex" if board.usb_ids == DAPLINK else ".bin"), drive)
    elif PYOCD.command() and (probe := pyocd.probe_of(board, usb_serial)):
        say(f"Writing with pyOCD, through probe {probe}.")
        pyocd.write(board, image.with_suffix(".hex"), probe)
    else:
        other_way = "" if PYOCD.command() else f", or install pyOCD: {PYOCD.install}"
        raise MlptoolError(
            f"No drive identifies itself as a {board.name}. Mount the board's USB drive, "
            f"or name it with --drive{other_way}."
        )
    return port


def _port_of(drive: Path | None) -> str | None:
    found = devices.drive_at(drive) if drive else None
    return next((port.device for port in devices.usb_ports() if found and port.has_serial(found.unique_id)), None)


def _drive_of(board: Board, usb_serial: str | None) -> Path | None:
    found = [drive for drive in devices.drives() if board.name in drive.boards]
    if usb_serial and board.usb_ids == DAPLINK:
        found = [drive for drive in found if devices.same_serial(drive.unique_id, usb_serial)]
    if len(found) > 1:
        names = ", ".join(str(drive.path) for drive in found)
        raise MlptoolError(f"More than one drive is a {board.name}: {names}. Choose with --drive and --port.")
    return found[0].path if found else None
