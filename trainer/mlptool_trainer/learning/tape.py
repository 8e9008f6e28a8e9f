"""Activations and their slopes as tapes: lists of numpy calls on fixed buffers, built once and run many times.

A small network spends its time between numpy calls, not in them. A tape leaves nothing to do in between.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mlptool_trainer.activations import Activation
from mlptool_trainer.arrays import Array

Tape = list[Callable[[], object]]

STAND_IN_GAIN = 2.0  # a threshold has no slope, so it borrows that of sigmoid(STAND_IN_GAIN * u)


def play(tape: Tape) -> None:
    for call in tape:
        call()


def constant(value: float, like: Array) -> Array:
    """numpy takes a 0-d array of the right type sooner than a Python float."""
    return np.array(value, like.dtype)


def activate(activation: Activation, u: Array, a: Array) -> Tape:
    """a = f(u)"""
    alpha, beta = activation.alpha, activation.beta

    def times(source: Array, factor: float) -> Callable[[], object]:
        return partial(np.multiply, source, constant(factor, a), a)

    match activation.name:
        case "identity":
            return [partial(np.copyto, a, u)]
        case "threshold":
            return [partial(np.greater_equal, u, constant(0, a), a)]
        case "sigmoid":
            return [times(u, 0.5), partial(np.tanh, a, a), times(a, 0.5), partial(np.add, a, constant(0.5, a), a)]
        case "symmetric-sigmoid":
            return [times(u, alpha / 2), partial(np.tanh, a, a), times(a, beta)]
        case "tanh":
            return [partial(np.tanh, u, a)]
        case "gaussian":
            floor = partial(np.maximum, a, constant(-30, a), out=a)  # what lies below would be slow denormals
            return [partial(np.square, u, a), times(a, -(alpha**2)), floor, partial(np.exp, a, a), times(a, beta)]
        case "relu":
            return [partial(np.maximum, u, np.zeros_like(u), out=a)]
        case "leaky-relu":
            return [times(u, alpha), partial(np.maximum if alpha <= 1 else np.minimum, u, a, out=a)]
        case _:
            return [partial(np.clip, u, alpha, beta, a)]


def slope(activation: Activation, u: Array, a: Array) -> Tape:
    """u = f'(u), given a = f(u)"""
    alpha, beta = activation.alpha, activation.beta

    def times(factor: float | Array) -> Callable[[], object]:
        return partial(np.multiply, u, factor if isinstance(factor, np.ndarray) else constant(factor, u), u)

    def square_from(top: float, source: Array) -> Tape:
        return [partial(np.square, source, u), partial(np.subtract, constant(top, u), u, u)]

    match activation.name:
        case "identity":
            return [partial(u.fill, 1)]
        case "threshold":
            return [times(STAND_IN_GAIN / 2), partial(np.tanh, u, u), *square_from(1, u), times(STAND_IN_GAIN / 4)]
        case "sigmoid":
            return [partial(np.square, a, u), partial(np.subtract, a, u, u)]
        case "symmetric-sigmoid":
            return [*square_from(beta**2, a), times(alpha / (2 * beta))]
        case "tanh":
            return square_from(1, a)
        case "gaussian":
            return [times(a), times(-2 * alpha**2)]
        case "relu":
            return [partial(np.greater, a, constant(0, u), u)]
        case "leaky-relu":
            return [partial(np.greater, u, constant(0, u), u), times(1 - alpha), partial(np.add, u, alpha, u)]
        case _:
            return [partial(np.equal, u, a, u)]
