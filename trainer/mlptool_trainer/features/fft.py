"""A real FFT on 16-bit points, which mlp_fft.h and mlp_fft.py follow. docs/internals/features.md has its bounds.

Neighbouring readings are the real and the imaginary part of one point, so a frame has half as many points as readings.
Points lie in int32 arrays of (part, point, frame): with the frames last, every step works on long rows."""

from functools import cache

import numpy as np

from mlptool_trainer.arrays import Array

TWIDDLE_ONE = 32767
TWIDDLE_BITS = 15


@cache
def twiddles(frame: int) -> Array:
    """Cosine and sine by turns, from 0 to a quarter of the circle in steps of 1 / frame."""
    angles = 2 * np.pi * np.arange(frame // 4 + 1) / frame
    return np.asarray(np.rint(TWIDDLE_ONE * np.column_stack([np.cos(angles), np.sin(angles)])).ravel(), np.int16)


@cache
def places(frame: int) -> Array:
    """Where the first pass puts the sum of points k and k + frame / 4, before their difference: k, bits reversed."""
    bits = (frame // 2).bit_length() - 1
    return np.array([int(f"{k:0{bits}b}"[::-1], 2) for k in range(frame // 4)], np.int16)


def powers(points: Array) -> Array:
    """The power of bins 0 to frame / 2, as (bin, frame). `points` have had their first pass, and are overwritten."""
    count = points.shape[1]
    cosines, sines = twiddles(2 * count).astype(np.int32).reshape(-1, 2).T[..., None]
    half_circle = np.concatenate([[cosines[:-1], sines[:-1]], [-sines[:-1], cosines[:-1]]], axis=1)
    for level in range(1, count.bit_length() - 1):
        span = 1 << level
        groups = points.reshape(2, -1, 2, span, points.shape[-1])
        _butterflies(groups[:, :, 0], groups[:, :, 1], *half_circle[:, :: count // span])

    # The spectra of the even and of the odd readings lie mixed in points k and count - k.
    k = np.arange(count // 2 + 1)
    point, mirror = points[:, k], points[:, -k]
    mirror[1] *= -1
    even, odd = (point + mirror) >> 1, (point - mirror) >> 1
    _butterflies(even, odd, -sines, cosines)
    lower, upper = (np.square(part).sum(axis=0, dtype=np.int32) for part in (even, odd))
    return np.concatenate([lower[:-1], upper[::-1]])


def _butterflies(a: Array, b: Array, cosine: Array, sine: Array) -> None:
    """a, b = (a + turned b) / 2, (a - turned b) / 2. The two roundings pull opposite ways, and `a` takes the rest."""
    turned = b[0] * cosine + b[1] * sine, b[1] * cosine - b[0] * sine
    for part in (0, 1):
        np.subtract(a[part] >> 1, turned[part] >> (TWIDDLE_BITS + 1), out=b[part])
    a -= b
