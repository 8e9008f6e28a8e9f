"""Models that know what they do not know, and lessons for them."""

from functools import cache

import numpy as np

import mlptool
from support.time_delay import untrained

KINDS = ("classes", "pictures", "rejecting", "rejecting with examples", "anomaly", "anomaly of windows", "pooled")


def blobs(count=240, inputs=7, seed=0):
    y = np.arange(count) % 3
    centres = np.random.default_rng(0).normal(0, 4, (3, inputs))
    return centres[y] + np.random.default_rng(seed + 1).normal(size=(count, inputs)), y


def hum(count, frequencies, seed=0, window=64, size=900):
    """Windows of two channels of whole numbers."""
    random = np.random.default_rng(seed)
    phases = np.outer(np.resize(frequencies, count), np.arange(window)) + random.uniform(0, 6, (count, 1))
    return (
        size * np.stack([np.sin(phases), np.cos(phases) / 2], 2) + random.normal(200, 60, (count, window, 2))
    ).round()


@cache
def trained(kind):
    """A model and samples for it."""
    x, y = blobs()
    if kind == "pooled":
        return untrained("motion")
    if kind == "pictures":
        digits = mlptool.read()
        x, y = digits.x[:300].reshape(-1, 8, 8), digits.y[:300]
        return mlptool.train(x, y, reject=True, hidden=(), epochs=10), x.reshape(len(x), -1)
    if kind == "anomaly of windows":
        x = hum(80, [0.5, 1.4])
        return mlptool.train(x, task="anomaly", features="auto"), x.reshape(len(x), -1)
    if kind == "rejecting with examples":
        return mlptool.train(x, np.array(["yes", "unknown", "no"])[y], reject=True, hidden=(13,), epochs=20), x
    if kind == "anomaly":
        return mlptool.train(x, task="anomaly"), x
    return mlptool.train(x, y, reject=kind == "rejecting", hidden=(13,), epochs=20), x


def hard_lessons(fixed, x, count):
    """Inputs and label numbers: real samples, shifted ones and the ends of the input type, with any labels."""
    random, limits = np.random.default_rng(0), np.iinfo(fixed.input_dtype)
    ends = random.choice([limits.min, limits.max, 0], (count, fixed.sample_length))
    ends[:3] = [[limits.min], [limits.max], [0]]
    kinds = np.array([fixed.encode(x[:count]), fixed.encode(x[:count] * 3 + 9), ends], fixed.input_dtype)
    return kinds[np.arange(count) % 3, np.arange(count) // 3], random.integers(fixed.learning.labels, size=count)


def scores_after_each(fixed, inputs, labels):
    """The host's scores for each sample just after it was learned, and its lessons at the end."""
    lessons, scores = mlptool.Lessons(fixed), []
    for sample, label in zip(inputs, labels, strict=True):
        lessons.learn(sample, lessons.labels[label])
        scores.append(lessons.run(sample))
    return np.array(scores), lessons
