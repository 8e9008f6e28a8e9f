"""The C export as a library for the Arduino IDE and PlatformIO: a folder, and the same as a zip file."""

import io
import re
import zipfile

from mlptool_export.cores import CORES
from mlptool_export.cores.cortex_m import MAY_BE_CORTEX_M
from mlptool_export.emit.c_runtime import amalgamate, render
from mlptool_export.emit.canvas import c_files_with
from mlptool_export.emit.serial_test import fill, serial_test_files
from mlptool_export.program.canvas import Canvas
from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware import ROOT

EACH_CORTEX_M = "MLP_FOR_EACH_CORTEX_M"
TEMPLATES = {
    "library.properties": "library.properties",
    "library.json": "library.json",
    "examples/SerialTest/SerialTest.ino": "SerialTest.ino",
}


def source_folder(name: str) -> str:
    return f"{name}/src"


def arduino_files(fixed: FixedModel, name: str, core: str | None, canvas: Canvas | None) -> dict[str, str | bytes]:
    values = {"name": name, "NAME": name.upper(), "shape": fixed.model.shape_text, "board": "arduino"}
    sources = dict(c_files_with(fixed, name, core, canvas))
    if (kernels := f"{name}_kernels.S") in sources:
        sources[kernels] = for_any_assembler_flags(kernels, str(sources[kernels]))
    files = {f"{source_folder(name)}/{file}": content for file, content in sources.items()}
    minimal = "MinimalEvents" if fixed.detector else "MinimalStream" if fixed.stream else "Minimal"
    templates = TEMPLATES | {"examples/Minimal/Minimal.ino": f"{minimal}.ino"}
    files |= {f"{name}/{place}": fill(ROOT / "arduino" / file, **values) for place, file in templates.items()}
    # With the sketch and not in src/, so that a user's own sketch never compiles them.
    files |= {f"{name}/examples/SerialTest/{file}": text for file, text in serial_test_files(fixed, name).items()}
    return {**files, f"{name}.zip": _zipped(files)}


def for_any_assembler_flags(file: str, kernels: str) -> str:
    """The text of a model's .S file, changed so that it builds whatever flags an Arduino core gives its assembler."""
    cores = [core for core in CORES.values() if core.unaided and f"_kernel_{core.name}_" in kernels]
    if not cores or EACH_CORTEX_M in kernels:
        return kernels
    passes = []
    for core in cores:  # each pass must forget the definitions of the one before
        own = amalgamate("".join(f'#include "{name}"\n' for name in core.kernel_files))
        macros = re.findall(r"^\.macro (\w+)", own + amalgamate('#include "mlp_kernels.h"\n'), re.MULTILINE)
        passes.append((core, macros, re.findall(r"^#define (\w+)", own, re.MULTILINE)))
    values = {"file": file, "kernels": kernels, "marker": EACH_CORTEX_M, "may_be_cortex_m": MAY_BE_CORTEX_M}
    return render("arduino_kernels.S", passes=passes, **values)


def _zipped(files: dict[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # without a date, so that the same model gives the same bytes
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
