"""Debian's gcc for each core, as a stand-in for the compilers that mlptool itself uses."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

ARM = ("arm-none-eabi-gcc", "-mthumb", "-nostartfiles")
COMMANDS = {
    "m0plus": (*ARM, "-mcpu=cortex-m0plus"),
    "m3": (*ARM, "-mcpu=cortex-m3"),
    "m4": (*ARM, "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    "rv32": ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32", "-ffreestanding", "-nostdlib", "-mno-relax"),
    "avr": ("avr-gcc",),
}


def gcc(core: str, sources: Sequence[Path], output: Path, flags: Sequence[str]) -> None:
    libraries = {"avr": ["-lm"], "rv32": ["-lgcc", "-Wl,--no-warn-rwx-segments"]}.get(
        core, ["-lm", "-Wl,--no-warn-rwx-segments"]
    )
    subprocess.run([*COMMANDS[core], *flags, *sources, *libraries, "-o", output], check=True)
