"""The outside tools: where they are, how to get them, and compiling C for a core."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from mlptool_export.cores import CORES
from mlptool_trainer.errors import MlptoolError

# Where the Arduino IDE keeps its own avr-gcc and avrdude, below the home folder.
ARDUINO_FOLDERS = (".arduino15", "Library/Arduino15", "AppData/Local/Arduino15")


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def install(self) -> str:
        """How to get it."""

    def command(self) -> list[str] | None:
        """The words that start it; None if it is missing."""


@dataclass(frozen=True)
class Package:
    """A Python package that one of mlptool's extras brings."""

    name: str
    extra: str

    @property
    def install(self) -> str:
        return f'pip install ".[{self.extra}]" (in the mlptool folder)'

    def command(self) -> list[str] | None:
        return [sys.executable, "-m", self.name] if find_spec(self.name) else None


@dataclass(frozen=True)
class AvrProgram:
    name: str
    debian: str
    homebrew: str

    @property
    def install(self) -> str:
        line = {"linux": f"sudo apt install {self.debian}", "darwin": f"brew install {self.homebrew}"}.get(sys.platform)
        ide = "install the Arduino IDE with its AVR boards"
        return f"{line} (or {ide})" if line else ide

    def command(self) -> list[str] | None:
        if found := shutil.which(self.name):
            return [found]
        for folder in ARDUINO_FOLDERS:
            for programs in sorted((Path.home() / folder).glob(f"packages/arduino/tools/{self.name}/*/bin")):
                if found := shutil.which(self.name, path=programs):
                    settings = programs.parent / "etc" / f"{self.name}.conf"  # the IDE's avrdude does not look there
                    return [found, "-C", str(settings)] if settings.exists() else [found]
        return None


ZIG = Package("ziglang", "virtual")
UNICORN = Package("unicorn", "virtual")
MPREMOTE = Package("mpremote", "micropython")
PYOCD = Package("pyocd", "pyocd")
AVR_GCC = AvrProgram("avr-gcc", "gcc-avr avr-libc", "osx-cross/avr/avr-gcc")
AVRDUDE = AvrProgram("avrdude", "avrdude", "avrdude")
COMPILERS: dict[str, Tool] = {tool.name: tool for tool in (ZIG, AVR_GCC)}


def require(tool: Tool) -> list[str]:
    """The words that start the tool."""
    command = tool.command()
    if command is None:
        raise MlptoolError(f"{tool.name} is not installed. To get it: {tool.install}")
    return command


def compiler(core_name: str) -> Tool:
    return COMPILERS[CORES[core_name].compiler[0]]


def can_compile(core_name: str) -> bool:
    return bool(CORES[core_name].compiler and compiler(core_name).command())


def compile_c(core_name: str, sources: Sequence[Path], output: Path, flags: Sequence[str] = ("-O2",)) -> None:
    """Compiles and links, unless the flags hold -c. For AVR they must name the chip with -mmcu."""
    command = [*require(compiler(core_name)), *CORES[core_name].compiler[1:], *flags]
    command += [*map(os.fspath, sources), "-o", os.fspath(output)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise MlptoolError(f"{compiler(core_name).name} failed: {telling_line(done.stderr)}")


def telling_line(output: str) -> str:
    """The line of a tool's output that most likely names the cause of its failure."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "it gave no reason")
