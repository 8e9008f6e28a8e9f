"""The file in which an export keeps its integer model, so that later commands never quantize again."""

from pathlib import Path

import numpy as np

from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.learning import Correction, OnlineCluster
from mlptool_trainer.arrays import Array
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import from_record, to_record
from mlptool_trainer.model.archive import ArchiveKind
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import FORMATS
from mlptool_trainer.model.limits import MAX_MODEL_BYTES
from mlptool_trainer.model.task import task_from_json

INTEGER_FILE = ArchiveKind("integer model", version=1, max_bytes=MAX_MODEL_BYTES)


def write_fixed(fixed: FixedModel, path: Path) -> None:
    """All but the float model."""
    encoding, centring = fixed.encoding, fixed.learning.centring if fixed.learning else None
    arrays: dict[str, Array] = {
        "centre": encoding.centre,
        "gain": encoding.gain,
        "score_scale": fixed.score_scale,
        "score_offset": fixed.score_offset,
    }
    header = {
        **fixed.task.to_json(),
        "number_format": fixed.format.name,
        "input": {"type": encoding.dtype.str, "low": encoding.low, "high": encoding.high},
        "stages": to_record(fixed.stages, "stage", arrays),
        "learning": fixed.learning and fixed.learning.record(),
        "centring": to_record(centring, "centring", arrays) if centring else None,
        "clusters": fixed.learning.clusters if isinstance(fixed.learning, OnlineCluster) else None,
    }
    INTEGER_FILE.write(path, header, arrays)


def read_fixed(path: Path, model: Model) -> FixedModel:
    with INTEGER_FILE.read(path) as (header, arrays):
        limits, stages, rule = header["input"], from_record(header["stages"], arrays), header.get("learning")
        return FixedModel(
            model=model,
            format=FORMATS[header["number_format"]],
            encoding=Encoding(
                np.dtype(limits["type"]), limits["low"], limits["high"], arrays["centre"], arrays["gain"]
            ),
            stages=stages,
            task=task_from_json(header),
            score_scale=arrays["score_scale"],
            score_offset=arrays["score_offset"],
            learning=rule
            and (
                OnlineCluster(stages[-1], header.get("clusters", 1))
                if rule["kind"] == OnlineCluster.saved_kind
                else Correction(**rule["numbers"], centring=from_record(header.get("centring"), arrays))
            ),
        )
