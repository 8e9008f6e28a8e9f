"""Finding a board's serial port again, when its USB is on the chip that was just written and has restarted."""

from collections.abc import Sequence

from mlptool.board import devices
from mlptool.board.devices import UsbPort
from mlptool.link.wire import open_when_back
from mlptool_firmware.boards import BAUD, Board
from mlptool_trainer.errors import MlptoolError

RETURN_SECONDS = 20.0  # the first time, Windows sets up a driver


def port_after_restart(
    board: Board, expected: str | None, others: Sequence[UsbPort], usb_serial: str | None = None
) -> str:
    """A port that is not among the `others`, and has the board's USB id or serial number; else the expected one."""

    def find_port() -> str | None:
        ports = [port for port in devices.usb_ports() if port not in others]
        own = [port.device for port in ports if port.usb_id in board.usb_ids or port.has_serial(usb_serial)]
        is_expected = expected and any(devices.same_port(expected, device) for device in own)
        return own[0] if len(own) == 1 and not is_expected else expected

    wire = open_when_back(find_port, BAUD, RETURN_SECONDS)
    if wire is None:
        raise MlptoolError(
            f"The {board.name} was written, but its serial port has not appeared{devices.port_hint()}. "
            "Plug it in again, and run `mlptool test --port PORT`."
        )
    wire.close()
    return wire.name
