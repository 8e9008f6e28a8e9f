"""Channels that are the x, y and z of one sensor. Their offsets and their mix depend on how the sensor is mounted."""

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.dataset import Dataset

MEASURED_WINDOWS = 1000

Axes = list[list[int]]  # the three channels of each sensor


def sensor_axes(data: Dataset) -> Axes:
    """By names that differ only in x, y and z. Without names, three neighbours that swing more than they drift."""
    if data.sample_format.window == 1 or data.sample_format.is_sound:
        return []
    if data.sample_format.columns:
        names = [name.lower() for name in data.sample_format.columns]
        wanted = (
            [name[:at] + axis + name[at + 1 :] for axis in "xyz"]
            for name in names
            for at, letter in enumerate(name)
            if letter == "x"
        )
        return [[names.index(name) for name in triple] for triple in wanted if set(triple) <= set(names)]
    windows = data.readings[spread(len(data.x), MEASURED_WINDOWS)]
    swings = windows.std(axis=1).mean(axis=0) > windows.mean(axis=1).std(axis=0)
    triples = ([first, first + 1, first + 2] for first in range(0, len(swings) - 2, 3))
    return [triple for triple in triples if swings[triple].all()]


def turned(readings: Array, axes: Axes, degrees: float, random: np.random.Generator) -> Array:
    """Each window as if its sensors had been turned together, by up to `degrees` about any line."""
    lines = random.normal(size=(len(readings), 1, 3))
    cross = np.cross(lines / np.linalg.norm(lines, axis=2, keepdims=True), np.eye(3))
    angles = np.radians(degrees) * np.sqrt(random.random((len(readings), 1, 1)))
    rotations = np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross  # Rodrigues' formula
    result = readings.astype(np.float32)
    for triple in axes:
        result[..., triple] = result[..., triple] @ rotations.astype(np.float32)
    return result
