"""How a program runs on one core: the cheapest kernel for each layer, and the arrays that its operations share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from mlptool_export.cores import CORES
from mlptool_export.cores.core import Core
from mlptool_export.cores.kernel import ENTRY_BYTES, SHORTEST_LIST, Kernel, LayerJob
from mlptool_export.cores.packing import Packed
from mlptool_export.program.dense import DenseStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.operations import Buffer, Operation, Routine
from mlptool_export.quantize.streamline import Streamlined, streamline
from mlptool_trainer.features.stage import Stage

SCRATCH_BYTES = 830  # lists shrink to keep the forward pass within 1 kB of stack, where the layers' widths allow it
FLASH_PER_SCRATCH = 128  # where they do not, lists may take a byte more for so many bytes of parameters
SHORT_COPY = 128  # inputs; a clamped copy of so many is always allowed
WORST_CASE_WEIGHT = 0.25  # beside the mean, so that no kernel buys a small gain with a much longer worst case
ENTRIES_PER_PICK = 2.5  # the time to pick an input, beside the time to list one


@dataclass(frozen=True)
class LayerPlan:
    job: LayerJob
    kernel: Kernel

    @cached_property
    def packed(self) -> Packed:
        return self.kernel.pack(self.job)

    @property
    def list_size(self) -> int:
        return self.kernel.list_size(self.job)

    @property
    def stored_sums(self) -> int:
        return self.kernel.stored_sums(self.job)


@dataclass(frozen=True)
class PlannedOperation:
    operation: Operation
    stage: Stage  # the operation's, streamlined
    source: str  # the name of an array in C
    destination: str
    clamped_copy: str | None  # where its inputs are clamped to first, if its kernel cannot do that
    dense: LayerPlan | None  # None for a stage of another kind
    cycles: float  # of one run


@dataclass(frozen=True)
class RoutinePlan:
    routine: Routine
    streamlined: Streamlined
    operations: tuple[PlannedOperation, ...]

    @property
    def layers(self) -> list[LayerPlan]:
        return [planned.dense for planned in self.operations if planned.dense]

    @property
    def arrays(self) -> dict[str, int]:
        """The lengths of its own int16 arrays."""
        uses = [(each.destination, each.operation.at + each.stage.outputs) for each in self.operations]
        uses += [(each.clamped_copy, each.stage.inputs) for each in self.operations if each.clamped_copy]
        parameters = {buffer.name for buffer in self.routine.parameters}
        return {name: size for name, size in sorted(uses) if name not in parameters}  # sorted, so the longest wins

    @property
    def scratch_words(self) -> int:
        """Of the stages that are not dense."""
        return max(planned.stage.scratch_words for planned in self.operations)

    def stack_bytes(self, word_bytes: int) -> int:
        """Of its arrays. The layers take turns in one scratch space, and the other stages in another."""
        layers = max((4 * each.stored_sums + 2 * word_bytes * each.list_size for each in self.layers), default=0)
        return layers + 4 * self.scratch_words + 2 * sum(self.arrays.values()) + self.streamlined.picked_bytes


@dataclass(frozen=True)
class ModelPlan:
    core: Core
    routines: tuple[RoutinePlan, ...]

    @property
    def operations(self) -> list[PlannedOperation]:
        """In the program's order."""
        every = (planned for routine in self.routines for planned in routine.operations)
        return sorted(every, key=lambda planned: planned.operation.number)

    @property
    def layers(self) -> list[LayerPlan]:
        return [planned.dense for planned in self.operations if planned.dense]


def plan(fixed: FixedModel, core_name: str) -> ModelPlan:
    core = CORES[core_name]
    return ModelPlan(core, tuple(_plan_routine(routine, core) for routine in fixed.program.routines))


def _plan_routine(routine: Routine, core: Core) -> RoutinePlan:
    lean, planned = streamline(routine.operations), list[PlannedOperation]()
    room, may_copy = _room(lean)
    arrays = {buffer: buffer.name for buffer in routine.parameters}
    for index, (operation, stage) in enumerate(zip(routine.operations, lean.stages, strict=True)):
        source, destination = operation.source, operation.destination
        in_use = [each.source for each in routine.operations[index:]]
        # A dense layer may overwrite inputs that nothing reads after it, so one array serves a whole network.
        reusable = None if source in routine.parameters or source in in_use[1:] else arrays[source]
        fills_new = destination not in arrays and operation.stage.outputs == destination.width
        if destination not in arrays:
            in_place = fills_new and isinstance(stage, DenseStage)
            arrays[destination] = reusable if reusable and in_place else _free_array(arrays, in_use)
        names = arrays[source], arrays[destination]
        if not isinstance(stage, DenseStage):
            planned.append(PlannedOperation(operation, stage, *names, None, None, core.prices.of_stage(stage)))
            continue
        job = LayerJob(stage, is_first=index == 0, in_place=names[0] == names[1], room=room, may_copy=may_copy)
        kernel = _cheapest_kernel(job, core)
        cycles = kernel.cycles(job, core.prices)
        if index == 0 and lean.picked is not None:
            cycles += len(lean.picked) * ENTRIES_PER_PICK * core.prices.entry
        copy = None
        if kernel.copies_inputs(job):
            copy = names[1] if fills_new else reusable or _free_array(arrays, in_use)
        planned.append(PlannedOperation(operation, stage, *names, copy, LayerPlan(job, kernel), cycles))
    return RoutinePlan(routine, lean, tuple(planned))


def _free_array(arrays: Mapping[Buffer, str], in_use: Iterable[Buffer]) -> str:
    taken = {arrays.get(buffer) for buffer in in_use}
    return next(name for number in count(1) if (name := f"hidden{number}") not in taken)


def _room(lean: Streamlined) -> tuple[int, bool]:
    """The bytes that each layer has for its sums and its list, and whether the first may copy its inputs."""
    layers: Sequence[DenseStage] = [stage for stage in lean.stages if isinstance(stage, DenseStage)]
    if not layers:
        return 0, False
    first = layers[0]
    least = 4 * max(layer.outputs for layer in layers) + ENTRY_BYTES * SHORTEST_LIST
    buffer = 2 * max((layer.outputs for layer in layers[:-1]), default=0)
    budget = SCRATCH_BYTES - lean.picked_bytes
    if least + buffer > budget:
        budget = least + buffer + sum(layer.parameter_bytes for layer in layers) // FLASH_PER_SCRATCH
    may_copy = first.inputs <= SHORT_COPY or least + 2 * first.inputs <= budget
    if may_copy and first.clamps_inputs and not first.byte_inputs:
        buffer = max(buffer, 2 * first.inputs)
    return budget - buffer, may_copy


def _cheapest_kernel(job: LayerJob, core: Core) -> Kernel:
    worst = replace(job, meets_zeros=False)

    def price(kernel: Kernel) -> float:
        usual, longest = (kernel.cycles(each, core.prices) + kernel.waits(each, core.prices) for each in (job, worst))
        return usual + WORST_CASE_WEIGHT * longest

    return min((kernel for kernel in core.kernels if kernel.supports(job)), key=price)
