"""Which of a layer's inputs are zero, and which are zero together. A board skips them alone or two at a time."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array

MEASURED_SAMPLES = 2048  # they give each share to about one point
NEIGHBOURHOOD = 128  # partners are sought among so many that are zero about as often, which keeps the time linear


@dataclass(frozen=True)
class ZeroPattern:
    order: Array  # of the inputs: the first two are partners, and so on. The pairs that are zero least come first
    shares: Array  # a row for each input: how often it is zero, and how often its partner is zero with it

    @classmethod
    def of(cls, is_zero: Array, may_reorder: bool) -> "ZeroPattern":
        """`is_zero` has a row for each sample."""
        order = _best_order(is_zero) if may_reorder else np.arange(is_zero.shape[1])
        partners = np.empty_like(order)
        partners[order] = order[np.minimum(np.arange(len(order)) ^ 1, len(order) - 1)]  # an odd one is its own
        return cls(order, np.column_stack([is_zero.mean(axis=0), (is_zero & is_zero[:, partners]).mean(axis=0)]))

    @classmethod
    def from_table(cls, table: Array) -> "ZeroPattern":
        if table.ndim != 2 or table.shape[1] != 3 or not ((table[:, 1:] >= 0) & (table[:, 1:] <= 1)).all():
            raise ValueError("its shares of zeros are not shares")
        return cls(np.argsort(table[:, 0], kind="stable"), table[:, 1:])

    def table(self) -> Array:
        """As the model file has it: each input's place in the order, and its shares."""
        return np.column_stack([np.argsort(self.order), self.shares]).astype("<f8")


def _best_order(is_zero: Array) -> Array:
    order = np.argsort(is_zero.sum(axis=0), kind="stable")
    paired = order[: len(order) // 2 * 2]  # a view; an odd one stays last
    for first in range(0, len(paired), NEIGHBOURHOOD):
        some = paired[first : first + NEIGHBOURHOOD]
        some[:] = some[_best_pairs(is_zero[:, some]).ravel()]
    pairs = paired.reshape(-1, 2)
    pairs[:] = pairs[np.argsort(is_zero[:, pairs].all(axis=2).sum(axis=0), kind="stable")]
    return order


def _best_pairs(is_zero: Array) -> Array:
    """Neighbours to begin with. Two pairs then swap partners, for as long as that makes more pairs zero."""
    counts = is_zero.astype(np.float32)
    together = counts.T @ counts
    pairs, others = np.arange(is_zero.shape[1]).reshape(-1, 2), ~np.eye(is_zero.shape[1] // 2, dtype=bool)
    while True:
        # By the first or the second of one pair, then of another, and then those two pairs.
        among = together.take(pairs.ravel(), 0).take(pairs.ravel(), 1).reshape(*pairs.shape * 2).transpose(1, 3, 0, 2)
        now = among[0, 1].diagonal()
        # The gain if pair i gives its second to pair j, and takes j's first or j's second for it.
        gains = (among[0] + among[1, ::-1] - now[:, None] - now) * others
        k, i, j = np.unravel_index(gains.argmax(), gains.shape)
        if gains[k, i, j] <= 0:
            return pairs
        pairs[i, 1], pairs[j, k] = pairs[j, k], pairs[i, 1]
