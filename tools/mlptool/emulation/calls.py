"""Calling a compiled model in an emulator that is a program of its own.

simavr counts an AVR's cycles, and QEMU's trace gives the instructions of other cores."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlptool_export.cores.core import QemuCpu, SimavrChip
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.tools import AvrProgram, require, telling_line
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

SIMAVR = AvrProgram("simavr", "simavr", "osx-cross/avr/simavr")
RAM_SAMPLE_BYTES = 8192  # half of the simulated chip's RAM; a larger window is streamed from its flash
FLASH_SAMPLE_BYTES = 40_000  # for all samples of one run

QEMU_FLAGS = ("-Wl,-e,_start", "-g1")  # without the second, zig strips an -Os image of the names that the trace needs
TRACE = ("-singlestep", "-d", "exec,nochain")  # a line for each instruction, which ends with its function's name
IN_THE_CALLER = b" _start\n"
TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Calls:
    """What one build of a model did on an emulated core."""

    cycles: Array  # one per sample
    replies: Array  # for each sample its scores, then its class
    stack_bytes: int

    @classmethod
    def joined(cls, runs: "list[Calls]") -> "Calls":
        cycles, replies = np.concatenate([run.cycles for run in runs]), np.vstack([run.replies for run in runs])
        return cls(cycles, replies, max(run.stack_bytes for run in runs))


def simavr_obstacle(fixed: FixedModel) -> str | None:
    """Why simavr cannot time this model; None if it can."""
    size = fixed.sample_length * fixed.input_dtype.itemsize
    room = FLASH_SAMPLE_BYTES if fixed.stream and fixed.stream.state_bytes <= RAM_SAMPLE_BYTES else RAM_SAMPLE_BYTES
    if size > room:
        return f"A sample has {size:,} bytes, and the emulated chip has room for {room:,}."
    return None if SIMAVR.command() else f"To count cycles, get simavr: {SIMAVR.install.split(' (')[0]}"


def simavr_batches(inputs: Array) -> list[Array]:
    count = FLASH_SAMPLE_BYTES // inputs[0].nbytes
    return [inputs[first : first + count] for first in range(0, len(inputs), count)]


def call_in_simavr(chip: SimavrChip, elf: Path, count: int, outputs: int) -> Calls:
    command = [*require(SIMAVR), "-m", chip.name, "-f", "16000000", str(elf)]
    try:
        done = subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise MlptoolError(f"simavr did not finish within {TIMEOUT_SECONDS} s") from error
    words = np.array([int(word, 16) for word in re.findall(rb"<([0-9a-f]{4})>", done.stdout + done.stderr)])
    if len(words) != count * (outputs + 4):
        raise MlptoolError("simavr stopped before the last sample")
    rows = words.reshape(count, -1)
    wraps = (rows[:, 1] * 1024 - rows[:, 0] + 32768) // 65536
    return Calls(rows[:, 0] + wraps * 65536, rows[:, 3:].astype(np.int16), int(rows[:, 2].max()))


def call_in_qemu(cpu: QemuCpu, elf: Path, inputs: Array, outputs: int, odd_address: bool) -> Calls:
    """qemu_main.c describes what the program reads and writes."""
    request = np.array([inputs[0].nbytes, odd_address], "<u4").tobytes() + inputs.tobytes()
    command = [cpu.command[0], *TRACE, *cpu.command[1:], str(elf)]
    done = subprocess.run(command, input=request, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    if done.returncode:
        last_words = done.stderr[-200:].decode(errors="replace")
        raise MlptoolError(f"the emulated core faulted in the model's code: {telling_line(last_words)}")
    # Each piece of the trace ends in an instruction of the caller, whose line has lost its end.
    pieces = done.stderr.split(IN_THE_CALLER)[1:-1]
    counts = [count for piece in pieces if (count := piece.count(b"\n"))]
    replies = np.frombuffer(done.stdout[:-4], "<i2").reshape(len(inputs), outputs + 1)
    return Calls(np.reshape(counts, len(inputs)), replies, stack_bytes=int.from_bytes(done.stdout[-4:], "little"))
