"""A program as the arguments of mlp_stages.Program."""

from pathlib import Path

import numpy as np

from mlptool_export.emit.micropython_layers import RECORD_LENGTH
from mlptool_export.program.dense import DenseStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.operations import Operation
from mlptool_trainer.arrays import Array

Arguments = tuple[object, ...]


class ProgramDescription:
    def __init__(self, fixed: FixedModel, runtime: Path) -> None:
        """`runtime` is the folder of the stages' modules."""
        program, self._fixed = fixed.program, fixed
        stages = [each.stage for each in program.operations if not isinstance(each.stage, DenseStage)]
        kinds, kept = list(dict.fromkeys(stage.kind for stage in stages)), fixed.stream.kept if fixed.stream else {}
        self.in_viper = tuple(kind for kind in kinds if (runtime / f"mlp_{kind}_viper.py").exists())
        self.modules = [*kinds, *(f"{kind}_viper" for kind in self.in_viper)]
        self.scratch_words = max((stage.micropython_scratch_words for stage in stages), default=0)
        self.numbers: list[int] = []  # of all the stages' arrays
        self._fields = {stage: {key: self._placed(a) for key, a in stage.constants().items()} for stage in stages}
        self.shapes = [(np.dtype(each.dtype).char, each.size, kept.get(each, 0)) for each in program.buffers]
        self.operations = [self._operation(each) for each in program.operations]
        self.lessons: Arguments | None = None  # those of mlp_lessons.Lessons
        if rule := fixed.learning:
            self.modules += ["lessons", "classroom", rule.kind]
            fields = self._fields[rule.stage] if rule.stage else rule.numbers
            self.lessons = rule.kind, rule.labels, rule.value_count, fields

    def _operation(self, each: Operation) -> Arguments:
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
