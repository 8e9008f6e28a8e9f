"""Calling a compiled model on an AVR in simavr, which counts the chip's own cycles."""

import re
import subprocess
from pathlib import Path

import numpy as np

from mlptool.emulation.calls import Calls
from mlptool_export.cores.core import SimavrChip
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.tools import AvrProgram, require
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

SIMAVR = AvrProgram("simavr", "simavr", "osx-cross/avr/simavr")
RAM_SAMPLE_BYTES = 8192  # half of the simulated chip's RAM; a larger window is streamed from its flash
FLASH_SAMPLE_BYTES = 40_000  # for all samples of one run
TIMEOUT_SECONDS = 300


def obstacle(fixed: FixedModel) -> str | None:
    """Why simavr cannot time this model; None if it can."""
    size = fixed.sample_length * fixed.input_dtype.itemsize
    room = FLASH_SAMPLE_BYTES if fixed.stream and fixed.stream.state_bytes <= RAM_SAMPLE_BYTES else RAM_SAMPLE_BYTES
    if size > room:
        return f"A sample has {size:,} bytes, and the emulated chip has room for {room:,}."
    return None if SIMAVR.command() else f"To count cycles, get simavr: {SIMAVR.install.split(' (')[0]}"


def batches(inputs: Array) -> list[Array]:
    count = FLASH_SAMPLE_BYTES // inputs[0].nbytes
    return [inputs[first : first + count] for first in range(0, len(inputs), count)]


def call(chip: SimavrChip, elf: Path, count: int, outputs: int) -> Calls:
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
