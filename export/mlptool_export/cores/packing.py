"""The orders and forms of weights that several kernels share. docs/internals/kernels.md draws them."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array


@dataclass(frozen=True)
class Packed:
    tiles: list[Array]  # rows of bytes
    bias: Array  # modulo 2 ** 32
    row_bytes: int  # from one input's weights to the next one's, where they are listed
    needs_total: bool = False  # of the listed inputs

    @property
    def weight_bytes(self) -> bytes:
        return b"".join(tile.tobytes() for tile in self.tiles)

    @property
    def bias_bytes(self) -> bytes:
        return self.bias.astype("<u4").tobytes()

    @property
    def size(self) -> int:
        """In bytes. The weights fill whole words."""
        return -(-sum(tile.size for tile in self.tiles) // 4) * 4 + 4 * len(self.bias)


def signed_rows(weights: Array, bits: int) -> Array:
    """One row of bytes per input. A Q4 weight is a multiple of 16, and the first of two takes a byte's low half."""
    if bits > 4:
        return weights.astype(f"<i{bits // 8}", order="C").view(np.uint8)
    nibbles = padded(weights >> 4 & 15, columns=2).astype(np.uint8, order="C")
    return np.asarray(nibbles[:, ::2] | nibbles[:, 1::2] << 4)


def two_to_a_word(values: Array) -> Array:
    values = padded(values.astype(np.int64), columns=2)
    return np.asarray(values[:, ::2] + (values[:, 1::2] << 16))


def padded(values: Array, rows: int = 1, columns: int = 1) -> Array:
    """With zeros, up to multiples of `rows` and `columns`."""
    missing = [(0, -size % multiple) for size, multiple in zip(values.shape, (rows, columns), strict=True)]
    return np.pad(values, missing) if any(after for _, after in missing) else values
