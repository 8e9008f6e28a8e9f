"""Debian's gcc for each core, as a stand-in for the compilers that mlptool itself uses."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from mlptool_export.cores import CORES
from mlptool_export.cores.core import Core


def gcc(core_name: str, sources: Sequence[Path], output: Path, flags: Sequence[str]) -> None:
    core = CORES[core_name]
    if core.linker and "-c" not in flags:
        _compile_then_link(core, sources, output, flags)
    else:
        libraries = [] if "-c" in flags else ["-lgcc"] if "-nostdlib" in core.gcc else ["-lm"]
        subprocess.run([*core.gcc, *flags, *sources, *libraries, "-o", output], check=True)


def _compile_then_link(core: Core, sources: Sequence[Path], output: Path, flags: Sequence[str]) -> None:
    linking = [word for flag in flags if flag.startswith("-Wl,") for word in flag.split(",")[1:]]
    script = ["-T", flags[flags.index("-T") + 1]] if "-T" in flags else []
    objects = [source for source in sources if source.suffix == ".o"]
    to_compile = [source.resolve() for source in sources if source not in objects]
    with TemporaryDirectory() as scratch:
        subprocess.run([*core.gcc, *flags, "-c", *to_compile], check=True, cwd=scratch)
        objects = sorted([*objects, *Path(scratch).iterdir()], key=lambda path: path.name)
        subprocess.run([*core.linker, *script, *linking, *objects, "-o", output], check=True)
