"""Writing through the user's arduino-cli, and finding the board's serial port afterwards."""

import time

from mlptool.board import arduino_cli, devices
from mlptool.board.arduino_cli import ARDUINO_CLI, DetectedPort
from mlptool.board.build.arduino import folders_for
from mlptool.board.names import without_options
from mlptool.board.upload import Upload, boot_drive
from mlptool.board.upload.restart import port_after_restart
from mlptool.link.wire import LOOK_AGAIN_SECONDS, Wire
from mlptool_firmware.boards import BAUD, Board
from mlptool_trainer.errors import MlptoolError

TOOLS = (ARDUINO_CLI,)
LEAVING_SECONDS = 5.0


def write(upload: Upload) -> str:
    board, (port, drive) = upload.board, upload.port_and_drive
    assert board.fqbn, "a board of this family must have an FQBN"
    if board.uf2_id and (drive or (not port and boot_drive.drives_of(board))):
        return boot_drive.write(upload)  # a new Pico 2 has no port yet

    address, serial_port = _upload_address(board, port)
    usb = devices.usb_port(serial_port) if serial_port else None
    others = [each for each in devices.usb_ports() if each != usb]
    if serial_port:
        Wire(serial_port, BAUD).close()  # a missing, busy or forbidden port gets better advice here
    upload.say(f"Writing to {address} with arduino-cli.")
    folders = folders_for(upload.export, board)
    after = arduino_cli.upload_sketch(board.fqbn, folders.sketch, folders.output, address)

    if serial_port and address != serial_port:
        _wait_until_gone(serial_port)  # a Teensy's loader is still at work when arduino-cli ends
    # arduino-cli takes any port that appears meanwhile for the board, which is right for most.
    if after and after.protocol == "serial" and not any(devices.same_port(after.address, s.device) for s in others):
        serial_port = after.address
    return port_after_restart(board, serial_port, others, usb.serial_number if usb else None)


def _upload_address(board: Board, named: str | None) -> tuple[str, str | None]:
    """The address that arduino-cli writes to, and the board's serial port if it has one now.

    Some boards are listed twice: a Nano ESP32 also as a DFU device, and a Teensy under a protocol of its own. Such a
    board is written through its serial port if its core recognises it there, which a Teensy's does not."""
    fqbn = without_options(board.fqbn or "")
    local = [port for port in arduino_cli.detected_ports() if port.protocol != "network"]
    matching = [port for port in local if fqbn in map(without_options, port.fqbns)]
    recognised = [port.address for port in matching if port.protocol == "serial"]
    by_usb_id = [port.device for port in devices.usb_ports() if port.usb_id in board.usb_ids]
    serial_ports: dict[str, str | None] = {port: port for port in sorted(recognised + by_usb_id)}  # by upload address
    for port in local:
        if port.protocol == "serial" or not (port in matching or port.address == named):
            continue
        serial_port = _serial_port_of(port, local)
        if serial_port not in recognised:
            serial_ports.pop(serial_port or "", None)
            serial_ports[port.address] = serial_port
        elif port.address == named:
            named = serial_port
    if named:
        for address, device in serial_ports.items():
            if named == address or (device and devices.same_port(named, device)):
                return address, device
        usb = devices.usb_port(named)  # arduino-cli knows a port only by its own name, and not by a link to it
        return (usb.device, usb.device) if usb else (named, named)
    if len(serial_ports) > 1:
        choices = ", ".join(serial_ports)
        raise MlptoolError(f"More than one port may be the {board.name}: {choices}. Choose one with --port.")
    if not serial_ports:
        raise devices.no_port_is(board.name)
    return serial_ports.popitem()


def _serial_port_of(port: DetectedPort, all_ports: list[DetectedPort]) -> str | None:
    return next((each.address for each in all_ports if each.protocol == "serial" and _same_board(port, each)), None)


def _same_board(other: DetectedPort, serial: DetectedPort) -> bool:
    if other.label.partition(" ")[0] == serial.address:  # a Teensy's label begins with its serial port
        return True
    if other.hardware_id and serial.hardware_id:
        return devices.same_serial(other.hardware_id, serial.hardware_id)
    return bool(set(other.fqbns) & set(serial.fqbns))


def _wait_until_gone(port: str) -> None:
    give_up = time.monotonic() + LEAVING_SECONDS
    while devices.usb_port(port) and time.monotonic() < give_up:
        time.sleep(LOOK_AGAIN_SECONDS)
