"""The number formats. They differ only in the weights: activations have 16 bits and sums 32 in all of them."""

from dataclasses import dataclass

from mlptool_trainer.errors import MlptoolError

INT16_MAX = 32767
SUM_LIMIT = 2**30 - 1  # needs no 64-bit sums, and stays a small integer in MicroPython
SHORT_SUM_LIMIT = 2**23 - 1  # three bytes: faster on AVR and on Cortex-M4


@dataclass(frozen=True)
class NumberFormat:
    name: str
    bits: int
    lowest: int
    highest: int
    spacing: int  # Q4 is Q7 with the low four bits zero, so that a masked byte is already a signed weight
    tolerance: float  # rounding noise, as a share of the weights' size, that is not worth any cycles to remove
    table_segments: int


FORMATS = {
    form.name: form
    for form in (
        NumberFormat("q15", 16, -INT16_MAX, INT16_MAX, 1, 6e-4, 256),
        NumberFormat("q7", 8, -127, 127, 1, 0.03, 128),
        NumberFormat("q4", 4, -128, 112, 16, 0.03, 128),
    )
}


def number_format(name: str) -> NumberFormat:
    if name not in FORMATS:
        raise MlptoolError(f"unknown number format {name!r}: choose {', '.join(FORMATS)}")
    return FORMATS[name]
