"""A graph's constants, and the operators that compute further ones from them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.elementwise import ELEMENTWISE, Options
from mlptool_trainer.importing.graph import Node
from mlptool_trainer.model.limits import MAX_WEIGHTS

MAX_RANK = 64  # numpy's own limit
MAX_COMPUTED = 3 * MAX_WEIGHTS  # numbers; a weight may be cast, quantized and dequantized


def _reshape(options: Options, values: Array, target: Array) -> Array:
    return values.reshape([size or values.shape[axis] for axis, size in enumerate(target.tolist())])


def _axes(options: Options, given: Array | None) -> tuple[int, ...] | None:
    axes = options.get("axes") if given is None else given.ravel().tolist()
    return None if axes is None else tuple(axes)


def _slice(options: Options, values: Array, *given: Array | None) -> Array:
    parts = options | {
        name: part.tolist()
        for name, part in zip(("starts", "ends", "axes", "steps"), given, strict=False)
        if part is not None
    }
    places = [slice(None)] * values.ndim
    for index, (start, end) in enumerate(zip(parts["starts"], parts["ends"], strict=True)):
        axis = parts["axes"][index] if "axes" in parts else index
        places[axis] = slice(start, end, parts["steps"][index] if "steps" in parts else 1)
    return values[tuple(places)]


def _along(options: Options, values: Array, part: Array | None) -> Array:
    """A scale or a zero point, which is one number or one for each place along an axis."""
    if part is None or part.size == 1:
        return np.zeros(()) if part is None else part.astype(np.float64).reshape(())
    if options.get("block_size"):
        raise ValueError("its scales are for blocks of weights")
    return part.astype(np.float64).reshape(-1, *[1] * (values.ndim - 1 - options.get("axis", 1) % values.ndim))


def integer_range(options: Options, zero: Array | None) -> tuple[int, int]:
    """The range of a QuantizeLinear's output type."""
    limits = np.iinfo(options.get("output_dtype", np.uint8) if zero is None else zero.dtype)
    return limits.min, limits.max


def _quantize(options: Options, values: Array, scale: Array, zero: Array | None = None) -> Any:
    codes = np.rint(values / _along(options, values, scale).astype(values.dtype)) + _along(options, values, zero)
    return np.clip(codes, *integer_range(options, zero))


def _dequantize(options: Options, codes: Array, scale: Array, zero: Array | None = None) -> Any:
    return (codes.astype(np.float64) - _along(options, codes, zero)) * _along(options, codes, scale)


# Layout operators: they move the numbers of their first input, and change none.
ARRANGING: dict[str, Callable[..., Any]] = {
    "Identity": lambda options, values: values,
    "Reshape": _reshape,
    "Flatten": lambda options, values: values.reshape(math.prod(values.shape[: options.get("axis", 1)]), -1),
    "Squeeze": lambda options, values, axes=None: values.squeeze(_axes(options, axes)),
    "Unsqueeze": lambda options, values, axes=None: np.expand_dims(values, _axes(options, axes) or ()),
    "Transpose": lambda options, values: values.transpose(options.get("perm")),
}
_COMPUTING: dict[str, Callable[..., Any]] = {
    **ELEMENTWISE,
    "Constant": lambda options: next(iter(options.values()), None),
    "ConstantOfShape": lambda options, shape: np.full(shape, options.get("value", np.zeros(1)).reshape(())),
    "CastLike": lambda options, values, like: values.astype(like.dtype),
    "Slice": _slice,
    "Gather": lambda options, values, places: values.take(places, options.get("axis", 0)),
    "Concat": lambda options, *parts: np.concatenate(parts, options["axis"]),
    "ReduceProd": lambda options, values, axes=None: values.prod(
        _axes(options, axes), keepdims=bool(options.get("keepdims", 1))
    ),
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
}


class Constants(dict[str, Array]):
    def __init__(self, given: Mapping[str, Array]) -> None:
        super().__init__(given)
        self.steps: dict[str, Array] = {}  # for one that was stored as integers: what one unit of each number is worth
        self._computed = 0

    def of(self, node: Node) -> list[Any]:
        """Its inputs, with None for those that are left out or are not constant."""
        return [self.get(name) for name in node.inputs]

    def fold(self, node: Node) -> bool:
        """Constant folding. Returns whether the node could be computed."""
        if any(name and name not in self for name in node.inputs):
            return False
        inputs, result = self.of(node), node.outputs[0]
        if node.kind in ARRANGING:
            arrange = ARRANGING[node.kind]
            self._count(inputs[0].size * (node.kind in ("Reshape", "Flatten") and not inputs[0].flags.c_contiguous))
            self[result] = arrange(node.options, *inputs)
            if node.inputs[0] in self.steps:
                self.steps[result] = arrange(node.options, self.steps[node.inputs[0]], *inputs[1:])
        elif node.kind in _COMPUTING:
            self._count(_largest_result(node, [each for each in inputs if each is not None]))
            self[result] = np.asarray(_COMPUTING[node.kind](node.options, *inputs))
            if node.kind == "DequantizeLinear":
                self.steps[result] = np.broadcast_to(_along(node.options, *inputs[:2]), self[result].shape)
        return result in self

    def _count(self, numbers: int) -> None:
        self._computed += numbers
        if self._computed > MAX_COMPUTED:
            raise MlptoolError(f"its constants come to more than {MAX_COMPUTED:,} numbers, the limit")


def _largest_result(node: Node, inputs: list[Array]) -> int:
    if node.kind in ELEMENTWISE:
        return math.prod(np.broadcast_shapes(*(each.shape for each in inputs)))
    if node.kind.endswith("Linear"):
        shapes = (_along(node.options, inputs[0], each).shape for each in inputs[1:])
        return math.prod(np.broadcast_shapes(inputs[0].shape, *shapes))
    if node.kind == "ConstantOfShape":
        return abs(math.prod(inputs[0][:MAX_RANK].tolist()))
    sizes = [each.size for each in inputs]
    return math.prod(sizes) if node.kind == "Gather" else sum(sizes)
