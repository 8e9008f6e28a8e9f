"""The training files that the user should look at again."""

from contextlib import suppress

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.damage import MISLABELLED, Doubt
from mlptool_trainer.data.training_data import TrainingData
from mlptool_trainer.learning.label_check import suspect_labels
from mlptool_trainer.learning.loop import INTERRUPTED
from mlptool_trainer.model.float_model import Model


def doubts_about(data: TrainingData, model: Model) -> dict[Doubt, Array | None]:
    """Each with a sample that shows it. The damaged files come first."""
    samples = data.learning if data.has_test_part or not data.scoring else data.learning.followed_by(data.scoring)
    if (origin := samples.provenance) is None:
        return {}
    numbers, rows = np.unique(origin.numbers, return_index=True)
    files = origin.files
    firsts = {files[number]: row for number, row in zip(numbers[::-1].tolist(), rows[::-1].tolist(), strict=True)}
    doubts: dict[Doubt, Array | None] = {}
    for file, reason in data.damaged:
        first = firsts.get(file)
        label, sample = (None, None) if first is None else (str(samples.y[first]), samples.x[first].copy())
        doubts[Doubt(file, reason=reason, label=label)] = sample
    damaged = {each.file for each in data.damaged}
    with suppress(KeyboardInterrupt):  # the model is ready, and must still be saved
        for row, likely in () if model.stop_reason == INTERRUPTED else suspect_labels(samples, model):
            if (place := samples.place(row)) and place.file not in damaged:
                doubt = Doubt(**vars(place), reason=MISLABELLED, label=str(samples.y[row]), likely=likely)
                doubts[doubt] = samples.x[row].copy()
    return doubts
