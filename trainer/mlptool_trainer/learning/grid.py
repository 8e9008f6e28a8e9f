"""Training for 8- or 4-bit weights: the network runs on rounded weights while the exact ones take the updates."""

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.learning.network import Network

LEVELS = {"q7": (-127, 127), "q4": (-8, 7)}
START = {"q7": 0.8, "q4": 0.4}  # share of training that runs on exact weights first
SETTLE = 0.9  # from here on the steps stay as they are
CLIPPINGS = np.linspace(0.4, 1.0, 13, dtype=np.float32)


class Grid:
    """`exact` is the vector that a method updates; `apply` then gives the network its weights."""

    def __init__(self, network: Network, number_format: str, start: float | None = None) -> None:
        self.network, self.levels = network, LEVELS.get(number_format)
        self.start = START.get(number_format, 1.0) if start is None else start
        self.exact = network.parameters.copy() if self.levels else network.parameters
        self.steps: list[Array] = []
        # Per parameter, so that rounding is a few calls for the whole network. A bias has a step too fine to matter.
        self._step, self._low, self._high = (np.empty(len(self.exact) if self.levels else 0, np.float32) for _ in "slh")

    def advance(self, done: float) -> None:
        """Chooses the steps anew, if it is time to. `done` is the share of training that has passed."""
        if self.levels and done >= self.start and (done < SETTLE or not self.steps):
            matrices = self.network.matrices
            self.steps = [_best_steps(matrix[:, :-1], *self.levels) for matrix in matrices(self.exact)]
            for steps, step, low, high in zip(
                self.steps, *map(matrices, (self._step, self._low, self._high)), strict=True
            ):
                step[:], low[:], high[:] = steps, (self.levels[0] - 0.49) * steps, (self.levels[1] + 0.49) * steps
                step[:, -1], low[:, -1], high[:, -1] = 2.0**-24, -np.inf, np.inf
            self.apply()

    def apply(self) -> None:
        rounded = self.network.parameters
        if self.steps:
            np.minimum(self.exact, self._high, out=self.exact)
            np.maximum(self.exact, self._low, out=self.exact)
            np.rint(np.divide(self.exact, self._step, rounded), rounded)
            rounded *= self._step
        elif self.levels:
            rounded[:] = self.exact


def _best_steps(weights: Array, lowest: int, highest: int) -> Array:
    """For each row, the step that rounds it with the least squared error; clipping the largest weights can pay."""
    widest = np.maximum(weights.max(axis=1) / highest, weights.min(axis=1) / lowest)
    candidates = CLIPPINGS[:, None] * np.maximum(widest, 1e-12)
    errors = [
        np.square(np.clip(np.rint(weights / steps), lowest, highest) * steps - weights).sum(axis=1)
        for steps in candidates[:, :, None]
    ]
    return np.asarray(np.take_along_axis(candidates, np.argmin(errors, axis=0)[None], axis=0).T)
