"""Activation functions, in floats."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array


@dataclass(frozen=True)
class Activation:
    """`alpha` is leaky ReLU's slope or the input gain, `beta` the output gain; "clip" keeps [alpha, beta]."""

    name: str
    alpha: float = 1.0
    beta: float = 1.0

    def __call__(self, u: Array) -> Array:
        functions = {
            "identity": lambda: u,
            "threshold": lambda: (u >= 0).astype(u.dtype),
            "sigmoid": lambda: 0.5 + 0.5 * np.tanh(0.5 * u),
            "symmetric-sigmoid": lambda: self.beta * np.tanh(0.5 * self.alpha * u),
            "tanh": lambda: np.tanh(u),
            "gaussian": lambda: self.beta * np.exp(-np.square(self.alpha * u)),
            "relu": lambda: np.maximum(u, 0),
            "leaky-relu": lambda: np.where(u > 0, u, self.alpha * u),
            "clip": lambda: np.clip(u, self.alpha, self.beta),
        }
        return np.asarray(functions[self.name]())
