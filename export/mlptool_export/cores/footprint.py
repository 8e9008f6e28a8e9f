"""Upper bounds on flash and RAM, for where nothing is compiled. They hold for gcc and clang, at -O2 and -Os."""

from collections.abc import Iterable
from typing import NamedTuple

from mlptool_export.cores.core import Core
from mlptool_export.cores.plan import ModelPlan, RoutinePlan, plan
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.operations import Buffer, Program
from mlptool_trainer.features.stage import Stage

MODEL_CODE_BYTES, PICKING_CODE_BYTES = 100, 100
MANY_SCORES, MANY_SCORES_CODE_BYTES = 32, 200  # MLP_MANY_SCORES, from which finding the highest takes more code
COPY_CODE_BYTES, COPY_FRAME_BYTES = 100, 32  # for an input at an odd address
CALLERS_CODE_BYTES, STREAM_CODE_BYTES = 200, 500  # the functions around the routines, with one sliding operation
SLIDING_CODE_BYTES = 400  # in both of those, for each further one
CALL_FRAME_BYTES = 32  # of a function that only calls others
FIELD_BYTES = 4
LEARNING_CODE_BYTES, EVENTS_CODE_BYTES = 3000, 900


class Footprint(NamedTuple):
    flash: int
    ram: int  # all of it stack; the caller's input and scores come on top


def footprint(fixed: FixedModel, core_name: str) -> Footprint:
    """Of `predict`."""
    planned, program, stream = plan(fixed, core_name), fixed.program, fixed.stream
    code = MODEL_CODE_BYTES + sum(stage.code_bytes for stage in _other_stages(planned))
    code += sum(layer.kernel.code_bytes(layer.job) for layer in planned.layers)
    code += MANY_SCORES_CODE_BYTES if fixed.output_count >= MANY_SCORES else 0
    code += PICKING_CODE_BYTES * sum(routine.streamlined.picked is not None for routine in planned.routines)
    code += STREAM_CODE_BYTES if stream else 0
    code += EVENTS_CODE_BYTES if fixed.detector else 0
    code += LEARNING_CODE_BYTES if fixed.learning else 0
    stack = own_frame = _working_stack(program, planned) + _learning_stack(fixed)
    if not program.is_one_call:
        code += CALLERS_CODE_BYTES + SLIDING_CODE_BYTES * len(program.sliding[1:])
        stack, own_frame = stack + CALL_FRAME_BYTES + _bytes([*program.histories, *program.states]), CALL_FRAME_BYTES
    if planned.core.faults_on_odd_addresses and program.input.item_bytes > 1:
        code += COPY_CODE_BYTES
        if stream and stream.saves_memory:
            streamed = 2 * stream.channels + stream.state_bytes + push_stack(fixed, core_name)
            stack = max(stack + COPY_FRAME_BYTES, 2 * COPY_FRAME_BYTES + streamed)
        else:  # the forward pass finds such an address, makes a copy and calls itself
            stack += own_frame + COPY_FRAME_BYTES + _bytes([program.input])
    return Footprint(constant_bytes(planned) + _record_bytes(planned) + code, _record_bytes(planned) + stack)


def push_stack(fixed: FixedModel, core_name: str) -> int:
    """The RAM of `push` or `listen`, beside the stream's state."""
    planned = plan(fixed, core_name)
    working = _working_stack(fixed.program, planned) + _learning_stack(fixed)
    working += CALL_FRAME_BYTES + 2 * fixed.output_count if fixed.detector else 0
    return _record_bytes(planned) + 2 * CALL_FRAME_BYTES + working


def constant_bytes(planned: ModelPlan) -> int:
    """Weights as their kernels read them, biases, scales, tables and the other stages' arrays."""
    layers = [layer.job.layer for layer in planned.layers]
    tables = {layer.table.tobytes() for layer in layers if layer.table is not None}
    picked = (routine.streamlined.picked for routine in planned.routines)
    return (
        sum(layer.packed.size for layer in planned.layers)
        + sum(layer.gains.nbytes for layer in layers if layer.gains is not None)
        + sum(map(len, tables))
        + sum(2 * len(places) for places in picked if places is not None)
        + sum(stage.parameter_bytes for stage in _other_stages(planned))
    )


def _learning_stack(fixed: FixedModel) -> int:
    """The scores with what is learned from, and as much again for a lesson's own arrays."""
    return CALL_FRAME_BYTES + 4 * fixed.look_length if fixed.learning else 0


def _working_stack(program: Program, planned: ModelPlan) -> int:
    """Of the deepest routine."""
    core, sliding = planned.core, len(program.sliding)
    stacks = [_routine_stack(each, core, each is planned.routines[-1]) for each in planned.routines]
    deepest = max([*stacks[:sliding], _bytes(program.handed_on) + max(stacks[sliding:])])
    return deepest + (0 if program.is_one_call else CALL_FRAME_BYTES + core.allowances.feature_frames)


def _routine_stack(routine: RoutinePlan, core: Core, is_last: bool) -> int:
    stack = routine.stack_bytes(core.word_bytes) + max(each.stage.stack_bytes for each in routine.operations)
    stack += core.allowances.frame if routine.layers or is_last else 0
    return stack + core.allowances.spills * sum(not layer.kernel.in_assembly for layer in routine.layers)


def _other_stages(planned: ModelPlan) -> list[Stage]:
    return [each.stage for each in planned.operations if not each.dense]


def _record_bytes(planned: ModelPlan) -> int:
    """Of the structs that describe the stages that are not dense. An AVR copies them to RAM."""
    return sum(FIELD_BYTES * len(stage.constants()) for stage in _other_stages(planned))


def _bytes(buffers: Iterable[Buffer]) -> int:
    return sum(buffer.size * buffer.item_bytes for buffer in buffers)
