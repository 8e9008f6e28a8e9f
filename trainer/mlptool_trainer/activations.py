"""Activation functions, in floats."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array

TRAINABLE = ("relu", "sigmoid", "tanh", "leaky-relu", "symmetric-sigmoid", "gaussian", "identity", "threshold")
KNOWN = (*TRAINABLE, "clip")  # imported networks may also clip
DEFAULT_ALPHA = {"symmetric-sigmoid": 2 / 3, "gaussian": 1.0, "leaky-relu": 0.01}
DEFAULT_BETA = {"symmetric-sigmoid": 1.7159, "gaussian": 1.0}


@dataclass(frozen=True)
class Activation:
    """`alpha` is leaky ReLU's slope or the input gain, `beta` the output gain; "clip" keeps [alpha, beta]."""

    name: str
    alpha: float = 1.0
    beta: float = 1.0

    @classmethod
    def named(cls, name: str, alpha: float | None = None, beta: float | None = None) -> "Activation":
        """Fills in the usual alpha and beta, and leaves out those that the function does not have."""
        return cls(
            name,
            (DEFAULT_ALPHA[name] if alpha is None else alpha) if name in DEFAULT_ALPHA else 1.0,
            (DEFAULT_BETA[name] if beta is None else beta) if name in DEFAULT_BETA else 1.0,
        )

    def __call__(self, u: Array) -> Array:
        functions: dict[str, Callable[[], Array]] = {
            "identity": lambda: u,
            "threshold": lambda: (u >= 0).astype(u.dtype),
            "sigmoid": lambda: 0.5 + 0.5 * np.tanh(0.5 * u),
            "symmetric-sigmoid": lambda: self.beta * np.tanh(0.5 * self.alpha * u),
            "tanh": lambda: np.tanh(u),
            "gaussian": lambda: self.beta * np.exp(-np.square(np.clip(self.alpha * u, -1e3, 1e3))),
            "relu": lambda: np.maximum(u, 0),
            "leaky-relu": lambda: np.where(u > 0, u, self.alpha * u),
            "clip": lambda: np.clip(u, self.alpha, self.beta),
        }
        return np.asarray(functions[self.name]())
