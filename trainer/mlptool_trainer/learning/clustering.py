"""Finding the clusters of one class: k-means, in which each cluster has a spread of its own for each input."""

import numpy as np

from mlptool_trainer.arrays import BLOCK_VALUES, Array, spread
from mlptool_trainer.model.clusters import distances

STARTS, ROUNDS = 4, 12
# What one more cluster must gain, for each input. Halving a single cloud gains less, and would only make slight drift
# look strange.
CLUSTER_PRICE = 0.08
MOST_SAMPLES, FEWEST_SAMPLES = 2000, 200  # an even selection is clustered; of wide samples, a smaller one
SAMPLES_PER_CLUSTER = 20  # with fewer in the mean, there are fewer clusters
SMALLEST_CLUSTER = 5
PRIOR_SAMPLES = 10  # a cluster's spread is drawn toward that of all clusters, as if by so many more samples


def find_clusters(x: Array, most: int, least_spread: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """The centres and the spreads of up to `most` clusters."""
    x = x[spread(len(x), int(np.clip(BLOCK_VALUES // x.shape[1], FEWEST_SAMPLES, MOST_SAMPLES)))].astype(np.float64)
    counts = range(2, min(len(x) // SAMPLES_PER_CLUSTER, most) + 1)
    tries = [_settled(x, count, least_spread, random) for count in (1, *np.repeat(counts, STARTS))]
    return min(tries, key=lambda found: _cost(x, *found))


def _cost(x: Array, centres: Array, spreads: Array) -> float:
    """The mean surprise at a sample, and at which cluster it is in; and the clusters' price."""
    surprise = _surprise(x, centres, spreads).min(axis=1).mean() + 2 * np.log(len(centres))
    return float(surprise + CLUSTER_PRICE * centres.size)


def _settled(x: Array, count: int, least_spread: Array, random: np.random.Generator) -> tuple[Array, Array]:
    overall = np.hypot(x.std(axis=0), least_spread)
    centres = x[random.integers(len(x))][None]
    while len(centres) < count:  # each next one is drawn from where the earlier ones are far
        far = distances(x, centres, np.tile(overall, (len(centres), 1))).min(axis=1) + np.finfo(float).tiny
        centres = np.vstack([centres, x[random.choice(len(x), p=far / far.sum())]])
    spreads, owners = np.tile(overall, (count, 1)), None
    for _ in range(ROUNDS):
        before, owners = owners, _surprise(x, centres, spreads).argmin(axis=1)
        if before is not None and (before == owners).all():
            break
        members = [x[owners == number] for number in range(len(centres))]
        members = [each for each in members if len(each) >= SMALLEST_CLUSTER] or [x]
        centres, sizes = np.array([each.mean(axis=0) for each in members]), np.array([[len(each)] for each in members])
        squares = np.array([each.var(axis=0) for each in members]) * sizes
        pooled = squares.sum(axis=0) / sizes.sum()
        spreads = np.sqrt((squares + PRIOR_SAMPLES * pooled) / (sizes + PRIOR_SAMPLES) + least_spread**2)
    return centres, spreads


def _surprise(x: Array, centres: Array, spreads: Array) -> Array:
    """Twice the negative logarithm of a Gaussian's density. By distance alone, the widest cluster would take all."""
    return np.asarray(distances(x, centres, spreads) + 2 * np.log(spreads).sum(axis=1))
