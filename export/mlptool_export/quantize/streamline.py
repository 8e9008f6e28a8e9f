"""The same scores from less work: layers without what provably cannot matter, and with their neurons in a better order.

Every step is exact for every input, so the integer model stays the reference, and only the C sees the result.
It depends on nothing that the model's hash leaves out, so files with one hash agree on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlptool_export.program.dense import DenseStage, sum_bounds
from mlptool_export.program.operations import Operation
from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import Stage

MOST_PICKED_BYTES = 256  # a longer copy would take too much of the stack
WEIGHTS_PER_PICK = 8  # copying one input takes as long as so many weights, on the core that multiplies fastest
LIT_PIXELS = 0.25  # the share of byte inputs that are assumed not to be zero; the kernels skip the others anyway
ALIGNED_INPUTS = 4  # dropping a multiple of these from the front keeps the others on their words, and in their pairs


@dataclass(frozen=True)
class Streamlined:
    stages: tuple[Stage, ...]  # one for each operation
    dropped_neurons: dict[int, Array]  # by the operation's number, as the model numbers them
    dropped_inputs: Array  # of the first operation
    first_input: int = 0  # the first operation skips so many inputs
    picked: Array | None = None  # or else it reads a gathered copy of the inputs at these indices

    @property
    def picked_bytes(self) -> int:
        return 0 if self.picked is None else len(self.picked) * (1 if self.stages[0].takes_bytes else 2)


def streamline(operations: Sequence[Operation]) -> Streamlined:
    """Of one routine. It changes the chain at the start, in which each operation feeds the next."""
    length = next(
        (k for k in range(1, len(operations)) if operations[k].source is not operations[k - 1].destination),
        len(operations),
    )
    stages, dropped = [each.stage for each in operations[:length]], {}
    _fold_constants(stages)
    read_later = [each.source for each in operations[length:]]  # which must keep all their numbers, and their order
    for index in reversed(range(1, length)):  # backward, since dropping a neuron can leave its inputs unused
        before, layer = stages[index - 1 : index + 1]
        if (
            isinstance(before, DenseStage)
            and isinstance(layer, DenseStage)
            and operations[index].source not in read_later
        ):
            kept = _inputs_with_weights(
                layer, np.arange(layer.inputs) if layer.input_order is None else layer.input_order
            )
            stages[index - 1 : index + 1] = _with_outputs(before, kept), _with_inputs(layer, kept)
            dropped[operations[index - 1].number] = np.setdiff1d(np.arange(layer.inputs), kept)
    first, *others = *stages, *(each.stage for each in operations[length:])
    if not isinstance(first, DenseStage):
        return Streamlined((first, *others), dropped, np.arange(0))
    picked = _inputs_with_weights(first, np.arange(first.inputs))
    span = np.arange(picked[0] // ALIGNED_INPUTS * ALIGNED_INPUTS, picked[-1] + 1)
    picks = _picking_pays(first, len(picked), len(span))
    used = picked if picks else span
    lean = Streamlined((_with_inputs(first, used), *others), dropped, np.setdiff1d(np.arange(first.inputs), used))
    return replace(lean, picked=picked) if picks else replace(lean, first_input=int(span[0]))


def _fold_constants(stages: list[Stage]) -> None:
    """A neuron with the same output for every input goes into the next layer's bias, and loses its weights there.

    The new bias is a partial sum of the old layer, so the proof that no sum overflows still holds."""
    known = None  # the lowest and the highest output of each neuron of the layer before
    for index, layer in enumerate(stages):
        if not isinstance(layer, DenseStage):
            known = None
            continue
        widest = np.outer(layer.input_range, np.ones(layer.inputs))
        low, high = widest if known is None else np.clip(known, *layer.input_range)
        if (constant := low == high).any():
            bias = (layer.bias + low[constant].astype(np.int64) @ layer.weights[constant]).astype(np.int32)
            layer = stages[index] = replace(layer, weights=layer.weights * ~constant[:, None], bias=bias)
        known = _output_bounds(layer, low, high)


def _output_bounds(layer: DenseStage, low: Array, high: Array) -> Array:
    sums = np.array(sum_bounds(layer.weights, layer.bias, low, high), np.int64)
    levels = np.clip(layer.rescale(sums), layer.low, layer.high)
    if layer.table is None:
        return np.asarray(levels)
    any_output = np.array(layer.output_range)[:, None]  # a table may turn between two levels
    return np.where(levels[0] == levels[1], layer.activate(levels), any_output)


def _inputs_with_weights(layer: DenseStage, inputs: Array) -> Array:
    """Those that have a weight other than zero; or else the first, since a layer needs an input."""
    matters = layer.weights[inputs].any(axis=1)
    return inputs[matters] if matters.any() else inputs[:1]


def _picking_pays(layer: DenseStage, picked: int, span: int) -> bool:
    saved_weights = (span - picked) * layer.outputs * (LIT_PIXELS if layer.byte_inputs else 1)
    fits = picked * (1 if layer.byte_inputs else 2) <= MOST_PICKED_BYTES and layer.inputs <= np.iinfo(np.int16).max
    return fits and saved_weights >= WEIGHTS_PER_PICK * picked


def _with_outputs(layer: DenseStage, kept: Array) -> DenseStage:
    gains = None if layer.gains is None else layer.gains[kept]
    weights = np.ascontiguousarray(layer.weights[:, kept])
    return replace(layer, weights=weights, bias=layer.bias[kept], gains=gains, sum_steps=layer.sum_steps[kept])


def _with_inputs(layer: DenseStage, kept: Array) -> DenseStage:
    changed = replace(layer, weights=layer.weights[kept], input_order=None)
    if layer.measured_zeros is None:
        return changed
    shares = layer.measured_zeros[kept]
    return replace(changed, zero_shares=shares, zero_share=float(shares[:, 0].mean()))
