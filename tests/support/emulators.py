"""Boards that others wrote, each on a pty: simavr, QEMU and MicroPython's Unix port."""

import io
import os
import pty
import re
import subprocess
import tty
from contextlib import contextmanager
from pathlib import Path

from intelhex import IntelHex

BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")
MICROBIT_MICROPYTHON = Path("/usr/share/firmware-microbit-micropython/firmware.hex")
# File, chip, and how far to move it: Debian's Optiboot overruns the end of flash.
OPTIBOOT = ("optiboot/optiboot_atmega328.hex", "atmega328p", -0x200)
OPTIBOOT_VERSION = ":027FFE00"  # a record that lies on top of that overrun
OLD_NANO = ("atmega/ATmegaBOOT_168_atmega328.hex", "atmega328p", 0)
MEGA = ("stk500v2/stk500boot_v2_mega2560.hex", "atmega2560", 0)


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def _announced_pty(process):
    return next(found[0] for line in process.stdout if (found := re.search(r"/dev/pts/\d+", line)))


@contextmanager
def simavr(folder, bootloader, application=None):
    file, chip, shift = bootloader
    program, boot = folder / "simavr_board", folder / "bootloader.bin"
    subprocess.run(["gcc", "-O2", Path(__file__).with_name("simavr_board.c"), "-lsimavr", "-o", program], check=True)
    lines = (BOOTLOADERS / file).read_text().splitlines(keepends=True)
    records = IntelHex(io.StringIO("".join(line for line in lines if not line.startswith(OPTIBOOT_VERSION))))
    boot.write_bytes(records.tobinstr())
    command = [program, chip, boot, str(records.minaddr() + shift), *([application] if application else [])]
    with running(command, stdout=subprocess.PIPE, text=True) as process:
        yield _announced_pty(process)


@contextmanager
def qemu(machine, image, *options):
    """A Nucleo's serial port is the second of netduinoplus2."""
    serial = ["-serial", "null"] * (machine == "netduinoplus2") + ["-serial", "pty"]
    loader = ["-device", f"loader,file={image}"] if image.suffix == ".hex" else ["-kernel", image]
    command = ["qemu-system-arm", "-M", machine, "-display", "none", "-monitor", "none", *serial, *loader, *options]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        port = _announced_pty(process)
        held = os.open(port, os.O_RDWR | os.O_NOCTTY)  # QEMU looks for a new user only once a second
        tty.setraw(held)
        try:
            yield port
        finally:
            os.close(held)


@contextmanager
def on_pty(command, **options):
    near, far = pty.openpty()
    tty.setraw(far)
    try:
        with running(command, stdin=near, stdout=near, stderr=near, **options):
            yield os.ttyname(far)
    finally:
        os.close(near)
        os.close(far)


def micropython_board(drive, heap="200k"):
    return on_pty(["micropython", "-X", f"heapsize={heap}"], cwd=drive, env=os.environ | {"HOME": str(drive)})
