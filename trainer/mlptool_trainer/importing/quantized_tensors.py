"""Quantized activations: what becomes of a graph's QuantizeLinear and DequantizeLinear (QDQ) operators.

We keep 16 bits between layers, so we do not copy the file's rounding. Its values stay in their real units, and all that
is left of each such operator is a limit: the range that its integers can hold.
"""

import math
from dataclasses import dataclass, replace

from mlptool_trainer.importing.constants import ARRANGING, Constants, integer_range
from mlptool_trainer.importing.elementwise import clip_ends
from mlptool_trainer.importing.graph import LIMIT, Node, unsupported


@dataclass(frozen=True)
class Quantization:
    """Affine quantization: a value is (code - zero point) * scale."""

    scale: float
    zero: int
    lowest: float  # the smallest code
    highest: float

    def limit(self) -> dict[str, float]:
        """The options of a LIMIT."""
        low, high = (self.lowest - self.zero) * self.scale, (self.highest - self.zero) * self.scale
        if not -math.inf < low < high < math.inf:
            raise ValueError(f"a scale is {self.scale:g}")
        return {"low": low, "high": high}


def in_real_units(node: Node, constants: Constants, codes: dict[str, Quantization]) -> Node:
    """`codes` has the tensors so far that hold integers in the file, and gains this node's result if it does."""
    given, quantization = constants.of(node), codes.get(node.inputs[0]) if node.inputs else None
    if node.kind in ("QuantizeLinear", "DequantizeLinear"):
        _, scale, zero, *_ = *given, None
        if scale.size > 1:
            raise unsupported(node.title, " with a scale for each of a sample's values")
        own = Quantization(scale.item(), 0 if zero is None else zero.item(), *integer_range(node.options, zero))
        if quantization and (quantization.scale, quantization.zero) != (own.scale, own.zero):
            raise unsupported(node.title, " with another scale than its integers have")
        if node.kind == "DequantizeLinear":
            is_input = quantization is None and zero is not None  # an integer input has its zero point's type
            return _limit(node, own) if is_input else replace(node, kind="Identity", inputs=node.inputs[:1])
        quantization = own
    elif quantization and node.kind == "Clip":  # PyTorch's reduce_range clips to 7 bits
        low, high = map(float, clip_ends(node.options, *given[1:]))
        quantization = replace(
            quantization, lowest=max(quantization.lowest, low), highest=min(quantization.highest, high)
        )
    elif quantization and node.kind in ARRANGING:
        codes[node.outputs[0]] = quantization
        return node
    elif not (quantization and node.kind == "Cast"):
        if node.kind != "Shape" and codes.keys() & node.inputs:
            raise unsupported(node.title, " on integers")
        return node
    codes[node.outputs[0]] = quantization
    return _limit(node, quantization)


def _limit(node: Node, quantization: Quantization) -> Node:
    return replace(node, kind=LIMIT, inputs=node.inputs[:1], options=quantization.limit())
