"""From a model's stages to its list of operations. Only here is it known how the parts of a model hang together."""

from collections.abc import Sequence

from mlptool_export.program.dense import DenseStage
from mlptool_export.program.distance import DistanceStage
from mlptool_export.program.learning import CopyStage, LearningRule
from mlptool_export.program.operations import Buffer, Operation, Program
from mlptool_export.program.pooling import PoolingStage
from mlptool_trainer.features.composition import FeatureStage, FramedStage, SlidingStage
from mlptool_trainer.features.stage import Stage
from mlptool_trainer.features.stages.raw import RawStage

Place = tuple[Buffer, int]  # where in a buffer some outputs begin


def lower(stages: Sequence[Stage], readings: Buffer, learning: LearningRule | None) -> Program:
    """What does not fit together raises ValueError."""
    lowering, score_count = _Lowering(), stages[-1].outputs
    scores = Buffer("scores", score_count + (learning.seen if learning else 0))
    distance = stages[-1] if isinstance(stages[-1], DistanceStage) else None
    chain = list(stages[:-1] if distance else stages)

    features = source = readings
    if len(stages) > 1 and isinstance(chain[0], FeatureStage):
        features = source = lowering.add(chain.pop(0), readings)
    for number, stage in enumerate(chain, 1):
        source = lowering.add(stage, source, (scores, 0) if number == len(chain) else None)
        features = source if isinstance(stage, PoolingStage) else features
    if distance:  # it stands beside the network, and adds a score to the network's
        if distance.amended != (chain[-1].outputs if chain else 0):
            raise ValueError("the distance stage does not fit the network")
        lowering.add(distance, features, (scores, 0))
    if learning:  # lessons are learned from the last layer's inputs, or from the features if there is no layer
        seen = [features, *(each.source for each in lowering.operations if isinstance(each.stage, DenseStage))][-1]
        stage = learning.centring or CopyStage(learning.seen, int(seen.item_bytes == 1))
        lowering.add(stage, seen, (scores, score_count))
    return Program(tuple(lowering.operations))


class _Lowering:
    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self._section = 0

    def add(self, stage: Stage, source: Buffer, place: Place | None = None) -> Buffer:
        """Returns the buffer of the stage's outputs: that of `place`, or else a new one."""
        if stage.inputs != source.size:
            raise ValueError(f"a {stage.kind} stage takes {stage.inputs} numbers, and {source.name} has {source.size}")
        if isinstance(stage, FramedStage):
            return self.add(stage.pooling, self.add(stage.sliding, source), place)
        if isinstance(stage, FeatureStage):
            result = self.add(stage.finish, self._side_by_side(stage.branches, source), place)
            self._section += 1
            return result
        if isinstance(stage, SlidingStage):
            results = self._slide(stage, source)
            return self.add(RawStage(results.size), results, place) if place else results
        return self._append(stage, source, *(place or (Buffer(self._next_name(stage.kind), stage.outputs), 0)))

    def _side_by_side(self, branches: Sequence[Stage], source: Buffer) -> Buffer:
        if len(branches) == 1:  # which keeps its positions in time, so that the next stage can slide too
            return self.add(branches[0], source)
        joined, at = Buffer(self._next_name("branches"), sum(branch.outputs for branch in branches)), 0
        for branch in branches:
            self.add(branch, source, (joined, at))
            at += branch.outputs
        return joined

    def _slide(self, sliding: SlidingStage, source: Buffer) -> Buffer:
        stage = sliding.per_frame
        if sliding.channels != source.width or not source.period:
            raise ValueError(f"{source.name} has no readings of {sliding.channels} numbers to slide along")
        if isinstance(stage, SlidingStage | FramedStage | FeatureStage):
            raise ValueError("a frame takes one plain stage: slide each stage of a chain by itself")
        results = Buffer(self._next_name(stage.kind), stage.outputs, sliding.frames, source.period * sliding.hop)
        return self._append(stage, source, results, 0, sliding.hop)

    def _append(self, stage: Stage, source: Buffer, destination: Buffer, at: int, stride: int = 0) -> Buffer:
        state = Buffer(self._next_name("state"), stage.state_words, dtype="int32") if stage.state_words else None
        number = len(self.operations) + 1
        self.operations.append(Operation(number, stage, source, destination, at, stride, state, self._section))
        return destination

    def _next_name(self, word: str) -> str:
        """With no underscore, so that in C it cannot hide a constant, whatever the model is named."""
        return f"{word}{len(self.operations) + 1}"
