"""Stages that mlptool does not know, to show that a class, a header and a MicroPython module are enough."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mlptool_export.emit import c_runtime, micropython
from mlptool_export.program.dense import DenseStage
from mlptool_trainer.features.stage import INT16_RANGE, Stage, StatefulStage


@dataclass(frozen=True, eq=False)
class ToyStage(Stage):
    """output[k] = clamp(input[sources[k]] - (the sum of all inputs >> shift)). In place, it would go wrong."""

    kind = "toy"

    input_count: int
    output_count: int
    sources: np.ndarray
    shift: int
    low: int
    high: int

    @property
    def inputs(self):
        return self.input_count

    @property
    def outputs(self):
        return self.output_count

    @property
    def output_range(self):
        return self.low, self.high

    @property
    def operations(self):
        return self.input_count + 2 * self.output_count

    @property
    def scratch_words(self):
        return self.input_count

    def run(self, values):
        values = values.astype(np.int32)
        levels = values[:, self.sources] - (values.sum(axis=1, keepdims=True) >> self.shift)
        return np.clip(levels, self.low, self.high).astype(np.int16)


@dataclass(frozen=True, eq=False)
class PeakStage(StatefulStage):
    """Holds the peak of each input, and lets it fade."""

    kind = "peak"
    output_range = INT16_RANGE

    count: int
    decay_bits: int

    inputs = outputs = state_words = operations = branching = property(lambda self: self.count)

    def step(self, values, state):
        state[:] = np.maximum(values, state - (state >> self.decay_bits))
        return state.astype(np.int16)


def toy_stage(inputs, outputs, low=INT16_RANGE[0], high=INT16_RANGE[1]):
    sources = np.random.default_rng(inputs).integers(0, inputs, outputs).astype(np.int16)
    return ToyStage(inputs, outputs, sources, inputs.bit_length() + 2, low, high)


def with_toy_stages(fixed, places):
    """A toy stage before each stage whose index is in `places`; len(fixed.stages) puts one last.

    A model that begins with one must take int16."""
    stages = []
    for index, stage in enumerate([*fixed.stages, None]):
        size = stage.inputs if stage else fixed.output_count
        takes_all = stage is None or (isinstance(stage, DenseStage) and stage.clamps_inputs)
        limits = INT16_RANGE if takes_all else stage.input_range
        stages += [toy_stage(size, size, *limits)] * list(places).count(index) + [stage]
    return replace(fixed, stages=tuple(stages[:-1]))


def add_toy_files(monkeypatch, folder):
    """Makes exports use copies of the runtimes, in `folder`, that have the files of these stages."""
    for module, suffix in (c_runtime, "h"), (micropython, "py"):
        monkeypatch.setattr(module, "RUNTIME", shutil.copytree(module.RUNTIME, folder / suffix))
        for path in Path(__file__).parent.glob(f"mlp_*.{suffix}"):
            shutil.copy(path, module.RUNTIME)
