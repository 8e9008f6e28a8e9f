"""The C export: a model's program and its plan for each core, filled into templates."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mlptool_export.cores import CORES, PORTABLE
from mlptool_export.cores.core import Core
from mlptool_export.cores.footprint import constant_bytes
from mlptool_export.cores.packing import signed_rows
from mlptool_export.cores.plan import LayerPlan, ModelPlan, plan
from mlptool_export.emit import c_text
from mlptool_export.emit.c_runtime import amalgamate, render, runtime_version
from mlptool_export.program.dense import INT16_MAX, DenseStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.stage import Stage
from mlptool_trainer.model.task import Classification


def c_files(fixed: FixedModel, name: str, core: str | None = None) -> dict[str, str | bytes]:
    """File name -> content, for one flat folder. It serves every chip, or only those with this `core`."""
    c_text.check_name(name)
    if core is not None and core not in CORES:
        raise MlptoolError(f"unknown core {core!r}: choose {', '.join(CORES)}")
    version = runtime_version()
    parts = [CorePart(plan(fixed, each), f"{fixed.fingerprint} {version}") for each in ([core] if core else CORES)]
    if core is not None and parts[0].is_out_of_reach:
        raise MlptoolError(
            f"the model is too large for {parts[0].core.title}: it has {parts[0].constant_bytes:,} bytes of "
            f"constants, and that core can read {parts[0].core.constant_reach:,}"
        )
    labels = fixed.task.labels.tolist() if isinstance(fixed.task, Classification) else []
    values = {
        "name": name,
        "NAME": name.upper(),
        "fixed": fixed,
        "program": fixed.program,
        "hash": f"0x{fixed.fingerprint:08x}ul",
        "labels": [c_text.string(str(label)) for label in labels],
        "label_names": c_text.constant_names(map(str, labels)),
        "version": version,
        "portable": PORTABLE,
        "parts": parts,
        "constants": _constants(parts[0].plan, name),  # they are the same on all cores
        "threshold": fixed.distance,
        "learning": fixed.learning,
        # With --learn, the forward pass also gives the features to learn from, and `predict` and `push` wrap it.
        "predict": f"{name}_{'look' if fixed.learning else 'predict'}",
        "push": f"{name}_{'push_look' if fixed.learning else 'push'}",
        "stream": fixed.stream,
        "detector": fixed.detector,
        "rate": fixed.model.sample_format.rate,
        "encoding": fixed.channel_encoding,
    }
    in_header: set[str] = set()
    files: dict[str, str | bytes] = {
        f"{name}.h": amalgamate(render("model.h", **values), included=in_header),
        f"{name}.c": amalgamate(render("model.c", **values, routines=_routines(parts, values)), included=in_header),
        f"{name}_weights.h": render("weights.h", **values),
    }
    if core != PORTABLE.name:
        cores = [part.core for part in parts if part.assembly_layers]
        kernels = render("kernels.S", **values, assembly_constants=_assembly_constants(parts))
        files[f"{name}_kernels.S"] = amalgamate(kernels, cores)
    return files


def write_sources(folder: Path, files: Mapping[str, str | bytes]) -> Path:
    """For a scratch folder. `export` writes into users' folders."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def compiled_files(folder: Path, name: str) -> list[Path]:
    """One model's .c file, and its .S file if it has one."""
    source, kernels = folder / f"{name}.c", folder / f"{name}_kernels.S"
    if not source.exists():
        raise MlptoolError(f"{source} is missing. Run `mlptool export` again.")
    return [source, kernels] if kernels.exists() else [source]


@dataclass(frozen=True)
class StageConstants:
    """A stage's numbers as C has them. Those of a stage that is not dense become the fields of mlp_KIND_t."""

    stage: Stage
    symbol: str
    table_symbol: str | None  # layers with equal tables share the first one's

    @property
    def arrays(self) -> dict[str, Array]:
        return {key: value for key, value in self.stage.constants().items() if np.ndim(value) and len(value)}

    @property
    def numbers(self) -> dict[str, int]:
        return {key: int(value) for key, value in self.stage.constants().items() if not np.ndim(value)}

    @property
    def weights(self) -> Array:
        layer = self.stage
        assert isinstance(layer, DenseStage)
        return signed_rows(layer.weights, layer.weight_bits).view("<i2" if layer.weight_bits == 16 else "i1")

    @property
    def input_bits(self) -> int:
        """The runtime clamps bytes to one bit, and words to some bits and a sign."""
        layer = self.stage
        assert isinstance(layer, DenseStage)
        bits = layer.input_high.bit_length()
        if layer.input_range != ((0, 1) if layer.byte_inputs else (-(1 << bits), (1 << bits) - 1)):
            raise ValueError(f"the C runtime cannot clamp inputs to {layer.input_range}")
        return bits


@dataclass(frozen=True)
class CorePart:
    """What the files hold for one core."""

    plan: ModelPlan
    identity: str  # of the model and the runtime

    @property
    def core(self) -> Core:
        return self.plan.core

    @cached_property
    def constant_bytes(self) -> int:
        return constant_bytes(self.plan)

    @property
    def is_out_of_reach(self) -> bool:
        return self.core.constant_reach is not None and self.constant_bytes > self.core.constant_reach

    @cached_property
    def assembly_layers(self) -> dict[int, LayerPlan]:
        """By their operation's number. There are none if the .c file refuses the model."""
        planned = [] if self.is_out_of_reach else self.plan.operations
        return {each.operation.number: each.dense for each in planned if each.dense and each.dense.kernel.in_assembly}

    @cached_property
    def assembly_suffix(self) -> str:
        """It names the core and all that C and assembly must agree on, so that files which disagree do not link."""
        agreed = repr([self.identity, *map(self.kernel_arguments, self.plan.layers)])
        return f"_{self.core.name}_{zlib.crc32(agreed.encode()):08x}"

    @staticmethod
    def kernel_arguments(chosen: LayerPlan) -> dict[str, str | int]:
        """Those of mlp_kernel in mlp_kernels.h."""
        kernel, job = chosen.kernel, chosen.job
        arguments: dict[str, str | int] = {
            "method": kernel.method.value,
            "bits": kernel.weight_bits(job),
            "inputs": job.layer.inputs,
            "outputs": kernel.sum_count(job),
            "tile": kernel.tile_width(job),
            "byte_inputs": int(job.layer.byte_inputs),
            "signed_inputs": int(job.layer.input_low < 0),
            "short_sums": int(kernel.has_short_sums(job)),
        }
        if kernel.head_inputs(job):
            arguments["head"] = kernel.head_inputs(job)
        if kernel.can_clamp_inputs and job.layer.clamps_inputs:
            arguments["input_bits"] = job.layer.input_high.bit_length()
        if kernel.finishes(job):
            layer = job.layer
            bits = layer.saturating_bits or INT16_MAX.bit_length()
            arguments |= {"output_bits": bits, "signed_outputs": int(layer.low < 0), "shift": layer.shift}
            arguments |= {} if layer.saturating_bits else {"low": layer.low, "high": layer.high}
        return arguments


def _constants(planned: ModelPlan, name: str) -> dict[int, StageConstants]:
    """By the operation's number."""
    constants, tables = {}, dict[bytes, str]()
    for each in planned.operations:
        symbol, table = f"{name}_{each.operation.number}", each.dense.job.layer.table if each.dense else None
        table_symbol = None if table is None else tables.setdefault(table.tobytes(), f"{symbol}_table")
        constants[each.operation.number] = StageConstants(each.stage, symbol, table_symbol)
    return constants


def _routines(parts: list[CorePart], values: Mapping[str, object]) -> list[dict[str, list[Core]]]:
    """For each routine: its C -> all cores that run it just so."""
    routines: list[dict[str, list[Core]]] = [{} for _ in parts[0].plan.routines]
    for part in (each for each in parts if not each.is_out_of_reach):
        for versions, planned in zip(routines, part.plan.routines, strict=True):
            versions.setdefault(render("routine.c", **values, part=part, plan=planned), []).append(part.core)
    return routines


def _assembly_constants(parts: list[CorePart]) -> dict[tuple[int, bytes, bytes], list[Core]]:
    """An operation's number, weights and bias -> all cores that pack it just so."""
    cores: dict[tuple[int, bytes, bytes], list[Core]] = {}
    for part in parts:
        for number, chosen in part.assembly_layers.items():
            cores.setdefault((number, chosen.packed.weight_bytes, chosen.packed.bias_bytes), []).append(part.core)
    return cores
