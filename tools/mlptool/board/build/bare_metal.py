"""What the builders share: compiling an export, the serial test program and a family's port into one image."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from intelhex import IntelHex

from mlptool.board.capacity import firmware_listens
from mlptool_export.emit.folder import Export
from mlptool_export.emit.serial_test import serial_test_files
from mlptool_export.toolchain.elf import read_image
from mlptool_export.toolchain.tools import compile_c
from mlptool_firmware import ROOT
from mlptool_firmware.boards import BAUD, Board

PORTS = ROOT / "ports"
COMMON_FLAGS = ("-std=c99", "-Wall", "-Wextra", "-ffunction-sections", "-fdata-sections")


def link_image(
    export: Export,
    board: Board,
    chip_flags: Sequence[str],
    link_arguments: Sequence[str],
    linker_script: str = "",
    amend: Callable[[bytes, bytes], bytes] | None = None,
) -> dict[str, bytes]:
    """`amend` turns the linked ELF file, given the contents of flash too, into the final one."""
    core, model_sources = board.chip.core, [path for path in export.files() if path.suffix in (".c", ".S")]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for file, text in serial_test_files(export.fixed, export.name, firmware_listens(export.fixed, board)).items():
            (scratch / file).write_text(text, encoding="utf-8")
        includes = ["-iquote", str(scratch), "-iquote", str(model_sources[0].parent)]
        flags = [*COMMON_FLAGS, *_defines(board), *chip_flags, *includes]
        # The test program is built for size, and the model for speed.
        objects = {
            scratch / "mlp_serial.o": scratch / "mlp_serial.c",
            scratch / "mlp_port.o": PORTS / f"{board.chip.family.name}.c",
        }
        for output, source in objects.items():
            compile_c(core, [source], output, [*flags, "-Os", "-c"])
        if linker_script:
            (scratch / "memory.ld").write_text(linker_script, encoding="utf-8")
            link_arguments = ["-T", str(scratch / "memory.ld"), *link_arguments]
        elf = scratch / "image.elf"
        compile_c(core, [*objects, *model_sources], elf, [*flags, "-O2", "-Wl,--gc-sections", *link_arguments])
        if amend:
            elf.write_bytes(amend(elf.read_bytes(), read_image(elf).contents))
        return {".elf": elf.read_bytes(), **_plain_images(elf)}


def _defines(board: Board) -> list[str]:
    facts: dict[str, object] = {
        "NAME": f'"{board.name}"',
        "CLOCK_HZ": board.clock_hz,
        "BAUD": BAUD,
        "RECEIVE_BUFFER": board.chip.family.receive_buffer,
    }
    if board.uart_pins:
        facts["TX_PIN"], facts["RX_PIN"] = board.uart_pins
    return [f"-DBOARD_{name}={value}" for name, value in facts.items()]


def _plain_images(elf: Path) -> Mapping[str, bytes]:
    image, records, text = read_image(elf), IntelHex(), io.StringIO()
    records.puts(image.origin, image.contents)
    records.write_hex_file(text)
    return {".bin": image.contents, ".hex": text.getvalue().encode("ascii")}
