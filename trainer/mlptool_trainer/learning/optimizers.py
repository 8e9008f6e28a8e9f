"""The ways to turn gradients into better weights. Each runs one epoch and returns its summed squared error."""

import math
from typing import Protocol

import numpy as np

from mlptool_trainer.arrays import BLOCK_VALUES, Array
from mlptool_trainer.learning.feed import Batches
from mlptool_trainer.learning.network import Network
from mlptool_trainer.learning.quantization_grid import QuantizationGrid
from mlptool_trainer.learning.settings import Settings

WARM_UP = 0.05  # share of the steps over which Adam's rate rises; it then falls to zero
EPSILON = 1e-8  # keeps Adam from dividing by zero
NEGLIGIBLE = 1e-20
FLUSH_STEPS = 64  # too few for a value to shrink from NEGLIGIBLE to a denormal
SHORT_MEMORY = 0.9  # with a beta2 below this, the squared gradients could fade to zero between two flushes
GRID_STRIDE, LEAST_STRIDE = 0.02, 1e-3  # RPROP's largest step on a quantization grid: a share of its step, or this
FEWEST_ROWS, MOST_ROWS = 128, 512  # of one pass within a full batch: few calls, on arrays that stay in the cache


class Optimizer(Protocol):
    def epoch(self, feed: Batches) -> float: ...


def flush(values: Array) -> None:
    """Values that only ever shrink would end as denormals, which are a hundred times slower."""
    values[np.abs(values) < NEGLIGIBLE] = 0


class L2Penalty:
    """Half of `strength` times the squared weights, on top of each sample's loss. Biases are free."""

    def __init__(self, network: Network, strength: float) -> None:
        self.network, self.strengths = network, np.full_like(network.parameters, strength)
        for matrix in network.matrices(self.strengths):
            matrix[:, -1] = 0

    def add_to_gradient(self, samples: int) -> None:
        self.network.gradient += self.network.parameters * self.strengths * samples


class Adam:
    """AdamW on minibatches."""

    def __init__(
        self,
        network: Network,
        grid: QuantizationGrid,
        settings: Settings,
        steps: int,
        random: np.random.Generator,
        penalty: L2Penalty | None = None,
    ) -> None:
        self.network, self.grid, self.settings, self.steps = network, grid, settings, steps
        self.random = random if settings.shuffle else None
        self.penalty, self.done = penalty, 0
        # Running sums, not means: their factors fold into the rate.
        self.moments = np.zeros((2, len(grid.exact)), grid.exact.dtype)
        self.first, self.second = self.moments
        self.fading = np.array([[settings.momentum], [settings.beta2]], grid.exact.dtype)

    def epoch(self, feed: Batches) -> float:
        error = 0.0
        batches = math.ceil(len(feed) / self.settings.batch_size)  # of equal size, so that the last is no mere scrap
        for inputs, targets in feed.batches(math.ceil(len(feed) / batches), self.random):
            error += self.network.backpropagate(inputs, targets)
            if self.penalty:
                self.penalty.add_to_gradient(len(inputs))
            self._step()
        return error

    def _step(self) -> None:
        settings, weights, work = self.settings, self.grid.exact, self.network.gradient
        warm = math.ceil(WARM_UP * self.steps)
        share = min((self.done + 1) / warm, (self.steps - self.done) / (self.steps - warm + 1))
        rate = (settings.rate or 0.0) * share
        if self.done % FLUSH_STEPS == 0:
            flush(self.first)
            flush(weights)
            np.maximum(self.second, EPSILON**2, out=self.second)
        self.done += 1
        first_count = (1 - settings.momentum**self.done) / (1 - settings.momentum)
        second_count = (1 - settings.beta2**self.done) / (1 - settings.beta2)
        self.moments *= self.fading
        self.first += work
        self.second += np.square(work, work)
        if settings.beta2 < SHORT_MEMORY:
            self.second += EPSILON**2
        np.divide(self.first, np.sqrt(self.second, work), work)
        work *= rate * math.sqrt(second_count) / first_count
        weights *= 1 - rate * (settings.weight_decay or 0.0)
        weights -= work
        self.grid.apply()


class _FullBatch:
    def __init__(self, network: Network, grid: QuantizationGrid, settings: Settings) -> None:
        self.network, self.grid, self.settings = network, grid, settings
        self.last = np.zeros_like(grid.exact)

    def epoch(self, feed: Batches) -> float:
        gradient, error = np.zeros_like(self.last), 0.0
        rows = min(max(BLOCK_VALUES // 2 // max(self.network.sizes), FEWEST_ROWS), MOST_ROWS)
        for inputs, targets in feed.batches(rows):
            error += self.network.backpropagate(inputs, targets)
            gradient += self.network.gradient
        self._step(gradient / len(feed))
        self.grid.apply()
        return error

    def _step(self, gradient: Array) -> None:
        raise NotImplementedError


class BatchBackprop(_FullBatch):
    """One step per epoch along the mean gradient, with momentum. `last` is the last change."""

    def _step(self, gradient: Array) -> None:
        self.last = self.settings.momentum * self.last - (self.settings.rate or 0.0) * gradient
        flush(self.last)
        self.grid.exact += self.last


class Rprop(_FullBatch):
    """iRprop-: each weight has its own step, and rests when its gradient flips. `last` is the last move's sign."""

    def __init__(self, network: Network, grid: QuantizationGrid, settings: Settings) -> None:
        super().__init__(network, grid, settings)
        self.step = np.full_like(self.last, settings.step_start)
        self.factors = np.array([1, settings.step_grow, settings.step_shrink], self.last.dtype)  # at 0, 1 and -1

    def _step(self, gradient: Array) -> None:
        sign = np.sign(gradient)
        agreement = sign * self.last
        self.step *= self.factors.take(agreement.astype(np.intp), mode="wrap")
        self.step.clip(self.settings.step_min, self.settings.step_max, out=self.step)
        if self.grid.steps:  # long strides across a grid would only ever flip
            np.minimum(self.step, np.maximum(GRID_STRIDE * self.grid.step, LEAST_STRIDE), out=self.step)
        self.last = sign * (agreement >= 0)
        self.grid.exact -= self.last * self.step
