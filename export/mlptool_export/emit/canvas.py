"""What `--canvas` adds to an export: files of its own, so that an export without it has nothing of them."""

from collections.abc import Mapping
from dataclasses import asdict

from mlptool_export.cores.footprint import Footprint
from mlptool_export.emit.c_runtime import amalgamate, render
from mlptool_export.emit.c_source import c_files
from mlptool_export.emit.micropython import micropython_files, runtime_module
from mlptool_export.emit.micropython_archive import RUNTIME_IMPORT
from mlptool_export.program.canvas import Canvas
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.features import framing

# Upper bounds on every core, under gcc and clang at -O2 and -Os. The grid comes on top of the last two.
CODE_BYTES = 7680
FRAME_BYTES = 400
MODULES_HEAP_BYTES = 12288
SHARED_CONSTANTS = (
    *("PROBES", "FRACTION_BITS", "ONE", "HALF", "SCALE_BITS", "SIZE_BITS"),
    *("EDGE", "CORNER", "MOST_LEAN", "LEAST_SQUEEZE", "LEAST_STRETCH"),
)


def c_files_with(fixed: FixedModel, name: str, core: str | None, canvas: Canvas | None) -> Mapping[str, str | bytes]:
    files = c_files(fixed, name, core)
    if canvas:
        constants = {key: getattr(framing, key) for key in SHARED_CONSTANTS}
        constants |= {key.upper(): int(value) for key, value in asdict(canvas.framing).items()}
        values = {"name": name, "NAME": name.upper(), "canvas": canvas, "hash": f"0x{fixed.fingerprint:08x}ul"}
        files[f"{name}_canvas.h"] = render("canvas.h", **values)
        files[f"{name}_canvas.c"] = amalgamate(render("canvas.c", **values, constants=constants))
        files[f"{name}.h"] = str(files[f"{name}.h"]) + f'\n#include "{name}_canvas.h"\n'
    return files


def micropython_files_with(
    fixed: FixedModel, name: str, core: str | None, canvas: Canvas | None
) -> Mapping[str, str | bytes]:
    files = micropython_files(fixed, name, core, spare_file=bool(canvas))
    if canvas:
        code = RUNTIME_IMPORT.sub("", runtime_module("mlp_framing.py") + "\n\n" + runtime_module("mlp_canvas.py"))
        fields = asdict(canvas.framing)
        files[f"{name}_canvas.py"] = render("canvas.py", name=name, canvas=canvas, fields=fields, code=code)
    return files


def canvas_footprint(canvas: Canvas) -> Footprint:
    """Of the C. Its stack is free again before the network runs."""
    return Footprint(CODE_BYTES, FRAME_BYTES + _grid_bytes(canvas))


def canvas_heap_bound(canvas: Canvas) -> int:
    return MODULES_HEAP_BYTES + _grid_bytes(canvas)


def _grid_bytes(canvas: Canvas) -> int:
    return canvas.framing.side**2 // 8
