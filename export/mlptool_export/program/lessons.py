"""What a board has learned, kept on the desktop. It has the bytes of the C struct and of MicroPython's array."""

import numpy as np
from numpy.typing import ArrayLike

from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.learning import OnlineCluster
from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import listed

HEADER_BYTES = 8  # the model's hash, and two sums of the values


class Lessons:
    def __init__(self, fixed: FixedModel, saved: bytes | None = None) -> None:
        """With nothing learned, or with what a board or `bytes(lessons)` has saved."""
        if fixed.learning is None:
            raise MlptoolError("this model does not learn; export it with --learn")
        self.fixed, self._rule = fixed, fixed.learning
        self._values = np.zeros(self._rule.value_count, np.int16)
        if saved is not None:
            saved = bytes(saved)
            rule, length = self._rule, len(saved) - HEADER_BYTES
            if isinstance(rule, OnlineCluster) and length > 0 and not length % (2 * rule.cluster_length):
                saved = saved.ljust(HEADER_BYTES + self._values.nbytes, b"\0")  # they may have fewer clusters
            if len(saved) == HEADER_BYTES + self._values.nbytes:
                self._values = np.frombuffer(saved, "<i2", offset=HEADER_BYTES)
            if bytes(self) != saved:
                raise MlptoolError("these lessons are damaged, or belong to another model")

    def __bytes__(self) -> bytes:
        values = self._values.astype(np.int64)
        sums = np.array([values.sum(), values @ np.arange(1, len(values) + 1)]).astype("<u2")
        return self.fixed.fingerprint.to_bytes(4, "little") + sums.tobytes() + self._values.astype("<i2").tobytes()

    @property
    def labels(self) -> list[str]:
        """Those that a lesson may have."""
        return self.fixed.model.output_names[: self._rule.labels]

    def learn(self, inputs: ArrayLike, label: object) -> None:
        """One encoded sample, with one of the model's labels."""
        if str(label) not in self.labels:
            raise MlptoolError(f"a lesson cannot have the label {label!r}; it may have {listed(self.labels)}")
        scores, seen = self.fixed.look(self.fixed.checked(inputs).reshape(1, self.fixed.sample_length))
        self._values = self._rule.taught(self._values, scores[0], seen[0], self.labels.index(str(label)))

    def run(self, inputs: ArrayLike) -> Array:
        """As `FixedModel.run`, with what has been learned."""
        samples = self.fixed.checked(inputs)
        rows = samples.reshape(-1, self.fixed.sample_length)
        scores = np.empty((len(rows), self.fixed.output_count), np.int16)
        for block in row_blocks(len(rows), self.fixed.widest):
            scores[block] = self._rule.answer(self._values, *self.fixed.look(rows[block]))
        return scores.reshape(*samples.shape[:-1], -1)
