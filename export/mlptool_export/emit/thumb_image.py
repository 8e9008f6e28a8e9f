"""The C export, compiled into images that MicroPython can load anywhere in its heap and call."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mlptool_export.cores import CORES
from mlptool_export.emit.c_source import c_files, compiled_files, write_sources
from mlptool_export.emit.serial_test import fill
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.tools import ZIG, compile_c
from mlptool_firmware import ROOT

_CORE_OF_LEVEL = {core.thumb_level: core.name for core in CORES.values() if core.thumb_level is not None}
IMAGE_CORES = tuple(_CORE_OF_LEVEL[level] for level in sorted(_CORE_OF_LEVEL, reverse=True))  # the best first
FLAGS = ("-O2", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
LINKER_SCRIPT = ROOT / "micropython" / "thumb_image.ld"


def thumb_images(fixed: FixedModel, name: str, only: str | None = None) -> dict[str, bytes]:
    """For each core, or `only` one. Without the compiler there are none, and a Cortex-M takes the viper path."""
    if not ZIG.command():
        return {}
    from mlptool_export.toolchain.elf import read_image  # slow to import, and no other export needs it

    functions = {"predict": "look", "push": "push_look"} if fixed.learning else {"predict": "predict", "push": "push"}
    entry = {"mlp_entry.c": fill(ROOT / "micropython" / "thumb_entry.c", name=name, NAME=name.upper(), **functions)}
    images = {}
    for core in (each for each in IMAGE_CORES if only in (None, each)):
        with TemporaryDirectory() as scratch:
            folder = write_sources(Path(scratch), c_files(fixed, name, core) | entry)
            sources = [*compiled_files(folder, name), folder / "mlp_entry.c"]
            compile_c(core, sources, folder / "image.elf", [*FLAGS, "-T", str(LINKER_SCRIPT)])
            images[core] = read_image(folder / "image.elf").contents
    return images
