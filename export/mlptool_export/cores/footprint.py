"""Estimates of flash and RAM, for where no image is built. Only constants and arrays are exact."""

from collections.abc import Iterable
from dataclasses import dataclass

from mlptool_export.cores import CORES
from mlptool_export.cores.core import Core
from mlptool_export.cores.plan import ModelPlan, RoutinePlan, plan
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.operations import Buffer

CODE_BYTES = 1200  # of one operation, of a stream, or of learning. An operation with scratch space has twice as much
CALL_FRAME_BYTES = 32  # of a function that only calls others
STAGE_FRAME_BYTES = 96  # of the variables of a stage that is not dense
FIELD_BYTES = 4


@dataclass(frozen=True)
class Footprint:
    flash: int
    ram: int  # stack, and a stream's state; the caller's input and scores come on top
    flash_is_built: bool = False  # or else it is an estimate
    ram_is_built: bool = False


def footprint(fixed: FixedModel, core_name: str, of_stream: bool = False) -> Footprint:
    """Of `predict`, or of a stream. The RAM errs on the high side, since running out of stack gives no message."""
    planned = plan(fixed, core_name)
    ram = (_stream_ram if of_stream else _predict_stack)(fixed, planned)
    return Footprint(constant_bytes(planned) + code_bytes(fixed), _record_bytes(planned) + ram)


def code_bytes(fixed: FixedModel) -> int:
    """No tuned core has been seen to need twice as much."""
    operations = sum(2 if each.stage.scratch_words else 1 for each in fixed.program.operations)
    return CODE_BYTES * (operations + bool(fixed.stream) + bool(fixed.learning))


def is_in_reach(fixed: FixedModel, core_name: str) -> bool:
    """Whether the core can read all its constants."""
    reach = CORES[core_name].constant_reach
    return reach is None or constant_bytes(plan(fixed, core_name)) <= reach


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
        + sum(each.stage.parameter_bytes for each in planned.operations if not each.dense)
    )


def _predict_stack(fixed: FixedModel, planned: ModelPlan) -> int:
    program, stream = fixed.program, fixed.stream
    stack = own_frame = _working_stack(fixed, planned)
    if not program.is_one_call:
        stack, own_frame = stack + CALL_FRAME_BYTES + _bytes([*program.histories, *program.states]), CALL_FRAME_BYTES
    if planned.core.faults_on_odd_addresses and program.input.item_bytes > 1:
        if stream and stream.saves_memory:  # such an input goes through a stream
            streamed = 2 * stream.channels + _stream_ram(fixed, planned)
            stack = max(stack, CALL_FRAME_BYTES + streamed) + CALL_FRAME_BYTES
        else:  # the forward pass makes a copy of it and calls itself
            stack += own_frame + CALL_FRAME_BYTES + _bytes([program.input])
    return stack


def _stream_ram(fixed: FixedModel, planned: ModelPlan) -> int:
    assert fixed.stream
    listening = CALL_FRAME_BYTES + 2 * fixed.output_count if fixed.detector else 0
    return fixed.stream.state_bytes + 2 * CALL_FRAME_BYTES + listening + _working_stack(fixed, planned)


def _working_stack(fixed: FixedModel, planned: ModelPlan) -> int:
    """Of the deepest routine. A model that learns adds its longer scores, and as much again for a lesson's arrays."""
    core, program, sliding = planned.core, fixed.program, len(fixed.program.sliding)
    stacks = [_routine_stack(each, core, each is planned.routines[-1]) for each in planned.routines]
    deepest = max([*stacks[:sliding], _bytes(program.handed_on) + max(stacks[sliding:])])
    deepest += 0 if program.is_one_call else CALL_FRAME_BYTES + core.allowances.feature_frames
    return deepest + (CALL_FRAME_BYTES + 4 * fixed.look_length if fixed.learning else 0)


def _routine_stack(routine: RoutinePlan, core: Core, is_last: bool) -> int:
    stack = routine.stack_bytes(core.word_bytes) + STAGE_FRAME_BYTES * any(
        not each.dense for each in routine.operations
    )
    stack += core.allowances.frame if routine.layers or is_last else 0
    return stack + core.allowances.spills * sum(not layer.kernel.in_assembly for layer in routine.layers)


def _record_bytes(planned: ModelPlan) -> int:
    """Of the structs that describe the stages that are not dense. An AVR copies them to RAM."""
    return sum(FIELD_BYTES * len(each.stage.constants()) for each in planned.operations if not each.dense)


def _bytes(buffers: Iterable[Buffer]) -> int:
    return sum(buffer.size * buffer.item_bytes for buffer in buffers)
