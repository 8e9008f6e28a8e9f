"""Calling a compiled model on a 32-bit core in Unicorn."""

from pathlib import Path
from typing import Any

import numpy as np
from elftools.elf.elffile import ELFFile
from unicorn import UcError

from mlptool.emulation.architectures import architecture_of, new_cpu
from mlptool.emulation.calls import Calls
from mlptool.emulation.cycle_model import CycleClock, FlashWaits
from mlptool_export.toolchain.elf import read_image
from mlptool_firmware.timing import NO_WAITS, Timing
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

RETURN = 0x1000
RAM = 0x2000_0000
PART = 1 << 22  # zeroed data, stack, input and reply have this much room each
STACK, INPUT, REPLY = RAM + PART, RAM + PART + 64, RAM + 2 * PART
PAINT = b"\xa5"


def load(core_name: str, elf: Path) -> Any:
    cpu = new_cpu(core_name)
    image = read_image(elf)
    cpu.mem_map(0, (image.origin + len(image.contents) | 0xFFFF) + 1 + PART)
    cpu.mem_map(RAM, 3 * PART)
    cpu.mem_write(image.origin, image.contents)
    return cpu


def call(
    core_name: str,
    cpu: Any,
    elf: Path,
    inputs: Array,
    outputs: int,
    input_address: int = INPUT,
    timing: Timing | None = NO_WAITS,
) -> Calls:
    registers = architecture_of(core_name).call_registers
    with elf.open("rb") as file:
        entry = ELFFile(file)["e_entry"]
    counts_cycles, timing = timing is not None, timing or NO_WAITS
    clock, waits = CycleClock(core_name, timing.slower_refill), FlashWaits(timing)
    if counts_cycles:
        clock.attach(cpu)
    if timing.wait_states:  # zig strips the symbols of an image that it builds for size
        waits.attach(cpu, read_image(elf).symbols["mlp_flash_end"])
    cpu.mem_write(STACK - PART, PAINT * PART)
    finished, replies = [(0, 0)], []
    for sample in inputs:
        cpu.mem_write(input_address, sample.tobytes())
        for register, value in zip(registers, (input_address, REPLY, STACK, RETURN | entry & 1), strict=True):
            cpu.reg_write(register, value)
        try:
            cpu.emu_start(entry, RETURN)
        except UcError as error:
            raise MlptoolError(f"the emulated core faulted in the model's code: {error}") from error
        finished.append((clock.cycles, waits.cycles))
        replies.append(np.frombuffer(cpu.mem_read(REPLY, 2 * outputs + 2), "<i2"))
    cycles = np.array([round(timing.cycles(*call)) for call in np.diff(finished, axis=0)])
    return Calls(cycles, np.array(replies), len(cpu.mem_read(STACK - PART, PART).lstrip(PAINT)))
