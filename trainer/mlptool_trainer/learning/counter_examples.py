"""Clusters that a model must stay away from: silence, a blank page, and pictures that the user marked as anomalies.

Silence and a blank page lie in the middle of the classes, near enough to every one of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.model.clusters import Clusters, distances
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.wording import counted

HISSES = 300
STEEPEST_SLOPE = 1.0  # of a hiss's amplitude over frequency, above its corner: from white to brown
LOWEST_CORNER = 0.005  # of the highest frequency
FAINTEST = 1e-4  # of the loudest reading in training; the loudest hiss is as loud as that reading
SHARE_INSIDE = 0.002  # of a class's training samples
ROOM = 4  # times the usual distance of silence from its own centre
LEAST_ROOM = 0.05  # of the threshold; if they lie nearer to silence than this, silence is one of the classes
MOST_EXAMPLES = 16  # each adds a cluster to the board's work


def silent_inputs(model: Model, seed: int) -> Array | None:
    """As the network gets them. None for other sensors, whose features show it plainly when they are still."""
    form, front_end = model.sample_format, model.front_end
    if form.ink:
        return np.zeros((1, model.sizes[0]))
    if not (front_end and ("mel" in front_end.names or (model.time_delay and form.is_sound))):
        return None
    random, shape = np.random.default_rng(seed), (HISSES, form.window, front_end.channels)
    spectra = np.fft.rfft(random.normal(size=shape), axis=1)
    corners, slopes = LOWEST_CORNER ** random.random((HISSES, 1, 1)), random.uniform(0, STEEPEST_SLOPE, (HISSES, 1, 1))
    spectra /= np.hypot(1, np.linspace(0, 1, spectra.shape[1])[:, None] / corners) ** slopes
    hisses = np.fft.irfft(spectra, form.window, axis=1).reshape(HISSES, -1)
    peaks = np.abs([front_end.low, front_end.high]).max() * FAINTEST ** random.random((HISSES, 1))
    return model.network_inputs(hisses * peaks / np.abs(hisses).max(axis=1, keepdims=True))


def with_silence(clusters: Clusters, silent: Array, taken_for: Array, x: Array, classes: Array) -> Clusters:
    """Each class gets a cluster of the `silent` inputs that are `taken_for` it. It leaves out the class's `x`."""
    centres, spreads = [], []
    for number, own_spreads in enumerate(clusters.spreads):
        own = silent[taken_for == number] if number in taken_for else silent
        centre, spread = own.mean(axis=0), np.maximum(own.std(axis=0), own_spreads.min(axis=0))
        centre = centre if (own % 1).any() else np.rint(centre)
        members = np.flatnonzero(classes == number)
        blocks = row_blocks(len(members), x.shape[1])
        apart = np.concatenate([distances(x[members[block]], centre[None], spread[None]) for block in blocks])
        needed = max(ROOM * np.median(distances(own, centre[None], spread[None])), LEAST_ROOM * clusters.threshold)
        share = min(needed, np.quantile(apart, SHARE_INSIDE, method="lower")) / clusters.threshold
        if share < LEAST_ROOM:
            return clusters
        centres.append([centre])
        spreads.append([spread * np.sqrt(share)])
    return replace(
        clusters,
        centres=np.hstack([clusters.centres, centres]),
        spreads=np.hstack([clusters.spreads, spreads]),
        avoided=1,
    )


def avoiding(clusters: Clusters, examples: Array, normal: Array, say: Callable[[str], None]) -> Clusters:
    """An example that would pass as normal gets a cluster, which reaches half way to the nearest normal sample."""
    spread = clusters.spreads[0, 0]

    def missed() -> Array:
        return np.flatnonzero(clusters.outputs(examples, np.zeros((len(examples), 1)))[:, -1] <= 0)

    for _ in range(MOST_EXAMPLES):
        if not len(rows := missed()):
            return clusters
        centre = examples[rows[-1]].astype(np.float64)
        room = min(distances(normal[block], centre[None], spread[None]).min() for block in row_blocks(*normal.shape))
        share = max(room / 2 / clusters.threshold, LEAST_ROOM)
        clusters = replace(
            clusters,
            centres=np.hstack([clusters.centres, [[centre]]]),
            spreads=np.hstack([clusters.spreads, [[spread * np.sqrt(share)]]]),
            avoided=clusters.avoided + 1,
        )
    if len(rows := missed()):
        say(f"{counted(len(rows), 'example')} of faults still pass as normal. With so many, train a classifier.")
    return clusters
