"""Compiling a model's C files, and running them on an emulated core."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import mlptool_firmware
from mlptool.emulation.calls import (
    QEMU_FLAGS,
    RAM_SAMPLE_BYTES,
    SIMAVR,
    Calls,
    call_in_qemu,
    call_in_simavr,
    simavr_batches,
)
from mlptool_export.cores import CORES
from mlptool_export.cores.core import QemuCpu, SimavrChip
from mlptool_export.emit import c_text
from mlptool_export.emit.c_source import compiled_files
from mlptool_export.emit.serial_test import fill
from mlptool_export.toolchain.elf import image_sizes
from mlptool_export.toolchain.tools import UNICORN, compile_c, require
from mlptool_firmware.timing import NO_WAITS, Timing
from mlptool_trainer.arrays import Array

HARNESS = mlptool_firmware.ROOT / "bench"
ENTRY = "-Wl,-e,timed_call"
SECTIONS = ("-ffunction-sections", "-fdata-sections")
TRIM = (*SECTIONS, "-Wl,--gc-sections")

Compiler = Callable[[str, Sequence[Path], Path, Sequence[str]], None]


@dataclass(frozen=True)
class Measurement:
    cycles: Array
    replies: Array
    flash_bytes: int
    ram_bytes: int


def measure(
    core_name: str,
    folder: Path,
    inputs: Array,
    outputs: int,
    flags: Sequence[str] = ("-O2",),
    compiler: Compiler = compile_c,
    name: str = "model",
    odd_address: bool = False,
    timing: Timing | None = NO_WAITS,
) -> Measurement:
    """Runs the model `name` of the folder, and writes nothing there. Without `timing`, cycles need not be counted."""
    emulator = CORES[core_name].emulator
    require(SIMAVR if isinstance(emulator, SimavrChip) else UNICORN)
    with tempfile.TemporaryDirectory() as scratch:
        elf = Path(scratch) / "image.elf"
        model = None
        if isinstance(emulator, SimavrChip) and inputs[0].nbytes > RAM_SAMPLE_BYTES:
            flags = [*flags, "-DSTREAM_FROM_FLASH"]
        if isinstance(emulator, SimavrChip | QemuCpu):  # these link several times, so the C is compiled first
            source, *kernels = compiled_files(folder, name)
            model = [elf.with_name(f"{name}.o"), *kernels]
            chip = _chip_flags(emulator) if isinstance(emulator, SimavrChip) else []
            compiler(core_name, [source], model[0], [*chip, *SECTIONS, "-iquote", str(folder), *flags, "-c"])
        flash, static_ram = image_sizes(link(core_name, folder, elf, flags, compiler, name, model=model).read_bytes())
        if isinstance(emulator, SimavrChip):
            samples, runs = elf.with_name("samples.bin"), []
            quoted = c_text.string(c_text.string(samples.as_posix()))  # once for C, and once for the assembler
            for batch in simavr_batches(inputs):
                samples.write_bytes(batch.tobytes())
                defines = [f"-DSAMPLES={quoted}", f"-DSAMPLE_COUNT={len(batch)}"]
                link(core_name, folder, elf, [*flags, *defines], compiler, name, main="avr_main.c", model=model)
                runs.append(call_in_simavr(emulator, elf, len(batch), outputs))
            calls = Calls.joined(runs)
        elif isinstance(emulator, QemuCpu):
            link(core_name, folder, elf, [*flags, *QEMU_FLAGS], compiler, name, main="qemu_main.c", model=model)
            calls = call_in_qemu(emulator, elf, inputs, outputs, odd_address)
        else:
            from mlptool.emulation import unicorn_calls  # comes with an extra

            cpu, address = unicorn_calls.load(core_name, elf), unicorn_calls.INPUT + odd_address
            calls = unicorn_calls.call(core_name, cpu, elf, inputs, outputs, address, timing)
    return Measurement(calls.cycles, calls.replies, flash, static_ram + calls.stack_bytes)


def link(
    core_name: str,
    folder: Path,
    elf: Path,
    flags: Sequence[str] = ("-O2",),
    compiler: Compiler = compile_c,
    name: str = "model",
    main: str | None = None,
    model: Sequence[Path] | None = None,
) -> Path:
    """The model and its caller alone. With a `main` of the harness, it is a whole program.

    `model` replaces the model's sources, as with an object file."""
    emulator = CORES[core_name].emulator
    if isinstance(emulator, SimavrChip):
        placing = [*_chip_flags(emulator), *([] if main else ["-nostartfiles", ENTRY])]
    else:
        placing = ["-T", str(HARNESS / "call.ld"), ENTRY]
    sources = list(model or compiled_files(folder, name))
    for file in filter(None, ("call.c", main)):
        sources.append(elf.with_name(f"mlp_{file}"))
        sources[-1].write_text(fill(HARNESS / file, name=name, NAME=name.upper()), encoding="utf-8")
    compiler(core_name, sources, elf, [*placing, *TRIM, "-iquote", str(folder), *flags])
    return elf


def _chip_flags(chip: SimavrChip) -> list[str]:
    return [f"-mmcu={chip.name}", "-std=gnu99"]
