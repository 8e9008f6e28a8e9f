"""What one build of a model did on an emulated core."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array


@dataclass(frozen=True)
class Calls:
    cycles: Array  # one per sample
    replies: Array  # for each sample its scores, then its class
    stack_bytes: int

    @classmethod
    def joined(cls, runs: "list[Calls]") -> "Calls":
        cycles, replies = np.concatenate([run.cycles for run in runs]), np.vstack([run.replies for run in runs])
        return cls(cycles, replies, max(run.stack_bytes for run in runs))
