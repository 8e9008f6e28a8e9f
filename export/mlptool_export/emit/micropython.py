"""The MicroPython export: a module for the model, the loader and its three paths, and archives of the rest."""

import json
import keyword
import sys

import numpy as np

from mlptool_export.emit.c_runtime import render
from mlptool_export.emit.micropython_archive import RUNTIME_IMPORT, archive, for_viper, packed_module
from mlptool_export.emit.micropython_layers import RECORD_LENGTH, packed_layers, with_field_places
from mlptool_export.emit.thumb_image import IMAGE_CORES, thumb_images
from mlptool_export.program.dense import DenseStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.operations import Operation
from mlptool_firmware import ROOT
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.task import Classification

RUNTIME = ROOT / "micropython"
# Every model shares these files. A board compiles a file as it reads it, in less heap than a packed module takes.
SHARED_MODULES = ("runtime", "thumb", "viper", "plain")
MICROBIT_CORE = IMAGE_CORES[-1]
# A board starts the first two by itself, and finds the others before any file.
TAKEN_NAMES = {"boot", "main", "machine", "micropython", "microbit", "network", "pyb", "esp", "esp32", "rp2", "vfs"}
RUNTIME_HEAP_BYTES = 4096
LAYERS_INCLUDED = 9  # whose records and array objects that covers
LAYER_HEAP_BYTES = 160  # for each further one
PROGRAM_HEAP_BYTES = 4096  # for mlp_stages.py, which a model with features needs
STAGE_HEAP_BYTES = 4096  # for the module and the fields of each stage that is not dense
LESSONS_HEAP_BYTES = 8192  # for the modules that learn
OPERATION_HEAP_BYTES = 288  # for the object that each dense layer then is


def micropython_files(
    fixed: FixedModel, name: str, core: str | None = None, *, spare_file: bool = False
) -> dict[str, str | bytes]:
    """With `core`, only that core gets a compiled image. `spare_file` leaves one of the six files to a canvas."""
    if name in TAKEN_NAMES or name in sys.stdlib_module_names or keyword.iskeyword(name):
        raise MlptoolError(f"MicroPython has its own use for the name {name!r}: choose another with --name")
    # The modules of stages get a file of their own, which a micro:bit has no room for and its Thumb path can spare.
    library = ".bin" if spare_file else ".lib" if _needs_program(fixed) else None
    shared = [each for each in SHARED_MODULES if not (library and each == "plain")]
    images = thumb_images(fixed, name, core)
    if core == MICROBIT_CORE and not library:
        # A micro:bit can compile the floats only from a file. With an image this core needs no viper, and without
        # one it has no Thumb path.
        shared[shared.index("viper" if images else "thumb")] = "floats"
    modules = [each for each in ("floats", "plain") if each not in shared]
    sections = {each: [np.frombuffer(image, "<i2")] for each, image in images.items()}
    sections["units"] = _units(fixed)
    program = ProgramDescription(fixed) if _needs_program(fixed) else None
    if program:
        modules, sections["stages"] = [*modules, "stages", *program.modules], [np.array(program.numbers or [0], "<i2")]
    if fixed.stream:
        modules += ["move", "events", "serial_events"] if fixed.detector else ["move", "stream"]
    if fixed.model.sample_format.is_drawing:
        modules.append("pen")
    files: dict[str, str | bytes] = {f"mlp_{each}.py": runtime_module(f"mlp_{each}.py") for each in shared}
    if library == ".lib":
        files[f"{name}.lib"] = archive(fixed.fingerprint, _packed_modules(modules))
    else:
        sections |= _packed_modules(modules)
    sections["layers"] = packed_layers(fixed.layers)  # last, since `flash` drops images and the last must stay
    return {
        **files,
        f"{name}.bin": archive(fixed.fingerprint, sections),
        f"{name}.py": _model_module(fixed, name, program, library, shared),
    }


def heap_bound(fixed: FixedModel) -> int:
    """The most that importing the model takes, without any machine code."""
    program = fixed.program
    tables = sum(map(len, {layer.table.tobytes() for layer in fixed.layers if layer.table is not None}))
    heap = RUNTIME_HEAP_BYTES + fixed.parameter_bytes + tables + sum(a.size * a.item_bytes for a in program.buffers)
    heap += LAYER_HEAP_BYTES * max(len(fixed.layers) - LAYERS_INCLUDED, 0)
    if _needs_program(fixed):
        heap += PROGRAM_HEAP_BYTES + 4 * max(each.stage.micropython_scratch_words for each in program.operations)
        for each in program.operations:
            heap += 2 * each.stage.outputs + (2 * each.stage.inputs if each.stride else 0)  # copies of parts of buffers
            is_dense = isinstance(each.stage, DenseStage)  # the others' arrays are read, and then cut apart
            heap += OPERATION_HEAP_BYTES if is_dense else STAGE_HEAP_BYTES + each.stage.parameter_bytes
    if fixed.learning:
        heap += LESSONS_HEAP_BYTES + 2 * (fixed.learning.value_count + fixed.output_count)
    return heap


def runtime_module(file: str) -> str:
    """As it is exported."""
    source = (RUNTIME / file).read_text(encoding="utf-8")
    return with_field_places(source).replace("IMAGE_CORES", json.dumps(IMAGE_CORES))


class ProgramDescription:
    """A program as the arguments of mlp_stages.Program."""

    def __init__(self, fixed: FixedModel) -> None:
        program, self._fixed = fixed.program, fixed
        stages = [each.stage for each in program.operations if not isinstance(each.stage, DenseStage)]
        kinds, kept = list(dict.fromkeys(stage.kind for stage in stages)), fixed.stream.kept if fixed.stream else {}
        self.modules = kinds
        self.scratch_words = max((stage.micropython_scratch_words for stage in stages), default=0)
        self.numbers: list[int] = []  # of all the stages' arrays
        self._fields = {stage: {key: self._placed(a) for key, a in stage.constants().items()} for stage in stages}
        self.shapes = [(np.dtype(each.dtype).char, each.size, kept.get(each, 0)) for each in program.buffers]
        self.operations = [self._operation(each) for each in program.operations]
        self.lessons: tuple[object, ...] | None = None  # those of mlp_lessons.Lessons
        if rule := fixed.learning:
            self.modules += ["lessons", "serial_lessons", rule.kind]
            fields = self._fields[rule.stage] if rule.stage else rule.numbers
            self.lessons = rule.kind, rule.labels, rule.value_count, fields

    def _operation(self, each: Operation) -> tuple[object, ...]:
        fixed, stage, place = self._fixed, each.stage, self._fixed.program.buffers.index
        fields = fixed.layers.index(stage) * RECORD_LENGTH if isinstance(stage, DenseStage) else self._fields[stage]
        hops = fixed.stream.hops_between(each) if fixed.stream else 0
        frames = (each.starts.start, each.starts.step, each.runs, hops) if each.stride else None
        source, destination = (place(each.source), stage.inputs), (place(each.destination), each.at, stage.outputs)
        return stage.kind, fields, *source, *destination, stage.amended, place(each.state) if each.state else 0, frames

    def _placed(self, value: int | Array) -> int | tuple[int, int]:
        if not isinstance(value, np.ndarray):
            return int(value)
        self.numbers += value.tolist()
        return len(self.numbers) - len(value), len(self.numbers)


def _needs_program(fixed: FixedModel) -> bool:
    """Whether it needs mlp_stages.py, and not only the loop over dense layers."""
    return not all(isinstance(each.stage, DenseStage) and not each.stride for each in fixed.program.operations)


def _packed_modules(modules: list[str]) -> dict[str, list[Array]]:
    """These modules and all that they import, and their forms for viper."""
    sections, waiting = dict[str, list[Array]](), [f"mlp_{each}" for each in modules]
    while waiting:
        if (module := waiting.pop(0)) not in sections:
            source = runtime_module(f"{module}.py")
            sections[module] = [packed_module(source)]
            by_hand = f"{module}_viper.py"
            if fast := runtime_module(by_hand) if (RUNTIME / by_hand).exists() else for_viper(source):
                sections[f"{module}_viper"] = [packed_module(fast)]
            waiting += [imported for imported, _ in RUNTIME_IMPORT.findall(source)]
    return sections


def _model_module(
    fixed: FixedModel, name: str, program: ProgramDescription | None, library: str | None, shared: list[str]
) -> str:
    return render(
        "model.py",
        name=name,
        title=fixed.title,
        hash=f"{fixed.fingerprint:08X}",
        labels=ascii(tuple(fixed.task.labels.tolist()) if isinstance(fixed.task, Classification) else None),
        inputs=fixed.sample_length,
        outputs=fixed.output_count,
        takes_bytes=fixed.input_dtype == np.uint8,
        low=fixed.encoding.low,
        high=fixed.encoding.high,
        program=program,
        library=library,
        shared=shared,
        unpacks=library or fixed.stream or fixed.model.sample_format.is_drawing,
        look_length=fixed.learning and fixed.look_length,
        rise=fixed.distance and fixed.distance.rise,
        stream=fixed.stream,
        detector=fixed.detector,
        is_drawing=fixed.model.sample_format.is_drawing,
        rate=fixed.model.sample_format.rate,
    )


def _units(fixed: FixedModel) -> list[Array]:
    """The whole numbers and the floats that mlp_floats.py reads."""
    encoding, softmax = fixed.channel_encoding, isinstance(fixed.task, Classification) and fixed.task.softmax
    pairs = [np.column_stack([fixed.score_scale, fixed.score_offset])]
    if not encoding.is_raw:
        pairs.append(np.column_stack([encoding.centre, encoding.gain]))
    return [
        np.array([softmax, encoding.low, encoding.high], "<i4"),
        np.concatenate(pairs).astype("<f4").ravel().view("<i2"),
    ]
