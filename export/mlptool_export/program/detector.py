"""A model's rule for events, in the units of its integer scores. events.c.jinja and mlp_events.py follow it."""

import math
import zlib
from dataclasses import dataclass

from mlptool_export.program.distance import DistanceStage
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.events import USUAL_LEAD, Debouncer, EventRule

WIDEST_LEAD = 65_535  # of one int16 over another
USUAL_SENSITIVITY, HIGHEST_SENSITIVITY = 100, 200
HASH_MASK = 0x7FFF


@dataclass(frozen=True)
class Detector:
    rule: EventRule
    lead: int  # an event's score must lead every other by more than this
    reach: int  # by how much that lead is longer at the lowest sensitivity, and shorter at the highest

    @classmethod
    def of(cls, rule: EventRule, score_step: float, anomalies: DistanceStage | None) -> "Detector":
        """An anomaly's threshold is a distance, which its scores already take into account."""
        lead, usual = (math.floor(min(each / score_step, WIDEST_LEAD)) for each in (rule.threshold, USUAL_LEAD))
        return cls(rule, lead, anomalies.rise if anomalies else lead or usual)

    @property
    def fingerprint(self) -> int:
        """It stands apart from the model's, so that saved lessons outlast a change of the rule."""
        numbers = self.lead, self.reach, self.rule.settle, self.rule.rest, *self.rule.background
        return zlib.crc32(" ".join(map(str, numbers)).encode()) & HASH_MASK

    def detect(
        self, scores: Array, sensitivity: int = USUAL_SENSITIVITY, earlier: Debouncer | None = None
    ) -> list[tuple[int, int]]:
        """As `EventRule.detect`."""
        below_usual = USUAL_SENSITIVITY - min(max(sensitivity, 0), HIGHEST_SENSITIVITY)
        return self.rule.detect(scores, self.lead + self.reach * below_usual // USUAL_SENSITIVITY, earlier)
