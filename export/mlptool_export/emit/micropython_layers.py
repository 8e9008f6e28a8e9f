"""Dense layers as the three arrays that MicroPython's viper and plain paths read: records, numbers and weights."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlptool_export.program.dense import DenseStage
from mlptool_trainer.arrays import Array

OVERREAD = 6  # items past the end, which a last tile of fewer than four outputs loads and drops
HALF_BITS = 15  # a bias comes in two halves, which viper loads alike on 32-bit and 64-bit builds
FIELD = re.compile(r"\bRECORD\.([A-Z_]+)")


class LayerRecord(NamedTuple):
    """One layer, as whole numbers. The runtime names a field's place in it as in RECORD.SHIFT."""

    outputs: int
    byte_inputs: int
    input_high: int  # inputs are clamped to this and to -1 minus this; 0 if they need not be
    weight_bits: int
    weights_at: int  # among the weights
    row_length: int  # from one input's weights to the next one's
    bias_at: int  # places among the numbers start at 1
    gains_at: int  # 0 for none
    table_at: int  # its middle entry; 0 for none
    gain_shift: int
    shift: int
    low: int
    high: int
    fraction_bits: int


RECORD_LENGTH = len(LayerRecord._fields)
PLACES = {name.upper(): place for place, name in enumerate(LayerRecord._fields)} | {"LENGTH": RECORD_LENGTH}


def with_field_places(source: str) -> str:
    """Puts each field's place in the record where the runtime names the field, and the name in a comment.

    MicroPython keeps every name that it has read in RAM for good, even that of a const. These would cost 1 kB."""
    lines = []
    for line in source.splitlines():
        code, mark, comment = line.partition("#")
        if names := FIELD.findall(code):
            code = FIELD.sub(lambda found: str(PLACES[found[1]]), code).rstrip()
            line = f"{code}  # {', '.join(names).lower()}" + (f";{comment}" if mark else "")
        lines.append(line)
    return "\n".join(lines) + "\n"


def packed_layers(layers: Sequence[DenseStage]) -> list[Array]:
    if any(layer.weight_bits == 16 for layer in layers):  # all weights share one array
        layers = [replace(layer, weight_bits=16) for layer in layers]
    numbers: list[int] = [0]  # so that a place of 0 can mean "none"
    tables: dict[bytes, int] = {}  # where each is, since layers may share one
    records, weights = [], list[Array]()

    def place(values: Array) -> int:
        numbers.extend(values.ravel().tolist())
        return len(numbers) - values.size

    for layer in layers:
        if layer.table is not None and layer.table.tobytes() not in tables:
            tables[layer.table.tobytes()] = place(layer.table) + len(layer.table) // 2
        rows = _rows(layer)
        record = LayerRecord(
            outputs=layer.outputs,
            byte_inputs=layer.byte_inputs,
            input_high=layer.input_high if layer.clamps_inputs else 0,
            weight_bits=layer.weight_bits,
            weights_at=sum(map(len, weights)),
            row_length=rows.shape[1],
            bias_at=place(np.column_stack([layer.bias % (1 << HALF_BITS), layer.bias >> HALF_BITS])),
            gains_at=0 if layer.gains is None else place(layer.gains),
            table_at=0 if layer.table is None else tables[layer.table.tobytes()],
            gain_shift=layer.gain_shift,
            shift=layer.shift,
            low=layer.low,
            high=layer.high,
            fraction_bits=layer.fraction_bits,
        )
        records.append(record)
        weights.append(rows.ravel())
    return [
        np.array(records, "<i4").ravel(),
        np.array(numbers + [0] * OVERREAD, "<i2"),
        np.concatenate([*weights, np.zeros(OVERREAD, "i1")]),
    ]


def _rows(layer: DenseStage) -> Array:
    """One row of weights per input. A Q4 byte has an odd output above, signed, and an even one below, plus 8."""
    if layer.weight_bits > 4:
        return layer.weights.astype(f"<i{layer.weight_bits // 8}")
    weights = np.pad(layer.weights, ((0, 0), (0, layer.outputs % 2)))
    return np.asarray(weights[:, 1::2] + (weights[:, ::2] >> 4) + 8, np.int8)
