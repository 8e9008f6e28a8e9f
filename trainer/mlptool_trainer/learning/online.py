"""Online backprop with momentum: one update per sample, though the first layer is written only once per block.

With S(n) = 1 + mu + ... + mu^(n-1), and W and M the first layer's weights and last change at the block's start,
the sums of sample t are exactly

    x_t W + mu S(t) x_t M - rate * (sum over s < t of S(t - s) (x_t . x_s) delta_s)

All but the deltas is known beforehand, and comes from a few matrix products for the whole block.
"""

from functools import partial

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.learning.feed import Batches
from mlptool_trainer.learning.network import Network, Pass, Tape, play
from mlptool_trainer.learning.optimizers import flush
from mlptool_trainer.learning.quantization_grid import QuantizationGrid
from mlptool_trainer.learning.settings import Settings

BLOCK = 64  # samples; the products between them grow with its square


class OnlineBackprop:
    def __init__(
        self, network: Network, grid: QuantizationGrid, settings: Settings, random: np.random.Generator
    ) -> None:
        self.network, self.grid = network, grid
        self.random = random if settings.shuffle else None
        rate, mu, dtype = settings.rate or 0.0, settings.momentum, network.parameters.dtype
        self.change = np.zeros_like(network.weights[0])
        self.first_size = self.change.size

        powers = mu ** np.arange(BLOCK + 1.0)
        powers[powers < np.finfo(dtype).eps / 16] = 0
        self.memory = int(np.count_nonzero(powers))  # samples, after which a change has faded away
        totals = np.append(0, np.cumsum(powers[:-1]))  # S(n)
        ages = np.arange(BLOCK)[:, None] - np.arange(BLOCK)
        self.powers, self.carried = powers.astype(dtype), (mu * totals).astype(dtype)
        self.pulls, self.fades = (-rate * totals).astype(dtype), (-rate * powers).astype(dtype)
        self.echoes = self.pulls[np.maximum(ages, 0)]

        # Row t of `mixes` times `known` is sample t's sums. `known` starts as the opening sums, and each sample's
        # delta then takes its row.
        self.mixes = np.zeros((BLOCK, BLOCK), dtype)
        self.known = np.zeros((BLOCK, network.sizes[1]), dtype)
        self.targets, self.errors = np.zeros((2, BLOCK, network.sizes[-1], 1), dtype)
        # The later layers' weights, last change and gradient. One product updates them from one side into the other.
        self.sides = np.zeros((2, 3, len(network.parameters) - self.first_size), dtype)
        self.tape = self._tape(np.array([[1, mu, -rate], [0, mu, -rate]], dtype))

    def _tape(self, update: Array) -> Tape:
        """The calls for one block: as many for each sample."""
        network = self.network
        work, tape = Pass(network, 1), Tape()
        views = [(network.matrices(side[0], 1), network.matrices(side[2], 1)) for side in self.sides]
        forward = [work.forward(weights) for weights, _ in views]
        updates = [partial(update.dot, self.sides[side], self.sides[1 - side, :2]) for side in (0, 1)]
        for t in range(BLOCK):
            tape += [
                partial(self.mixes[t, : t + 1].dot, self.known[: t + 1], work.sums[0][:, 0]),
                *forward[t % 2],
                partial(np.subtract, work.answers, self.targets[t], self.errors[t]),
                *work.backward(*views[t % 2], self.errors[t], self.known[t, :, None]),
                updates[t % 2],
            ]
        return tape

    def epoch(self, feed: Batches) -> float:
        return sum(self._block(inputs, targets) for inputs, targets in feed.batches(BLOCK, self.random))

    def _block(self, inputs: Array, targets: Array) -> float:
        count, parameters, weights = len(inputs), self.network.parameters, self.network.weights[0]
        before = parameters.copy() if self.grid.levels else None
        recent, opening = min(self.memory, count), self.known[:count]
        weights += self.carried[count] * self.change  # all of the momentum at once; the first samples give some back
        np.matmul(inputs, weights.T, out=opening)
        opening[:recent] += (self.carried[:recent, None] - self.carried[count]) * (inputs[:recent] @ self.change.T)
        np.multiply(inputs @ inputs.T, self.echoes[:count, :count], self.mixes[:count, :count])
        self.mixes.ravel()[:: BLOCK + 1] = 1  # the diagonal: each sample's own opening sums
        self.targets[:count, :, 0] = targets.T
        self.sides[0, 0] = parameters[self.first_size :]

        play(self.tape if count == BLOCK else self.tape[: count * len(self.tape) // BLOCK])

        parameters[self.first_size :] = self.sides[count % 2, 0]
        self.sides[0, 1] = self.sides[count % 2, 1]
        flush(self.sides[0, 1])
        deltas = self.known[:count].T
        weights += (deltas * self.pulls[count:0:-1]) @ inputs
        self.change *= self.powers[count]
        self.change += (deltas[:, -recent:] * self.fades[recent - 1 :: -1]) @ inputs[-recent:]
        if before is not None:
            self.grid.exact += parameters - before
            self.grid.apply()
        return float(np.vdot(self.errors[:count], self.errors[:count]))
