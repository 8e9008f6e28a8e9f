"""Saving what a board prints, ready for training."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mlptool.link.listening import Listener
from mlptool.workflows.shared.interruption import at_ctrl_c
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result
from mlptool_firmware.boards import BAUD
from mlptool_trainer.data.logs.log import Readings
from mlptool_trainer.data.logs.recording_file import EarlierChannels, RecordingFile, class_folder, described

DEFAULT_DATA = "data"
_LEVELS = " .:-=+*#"
_MOST_CHANNELS_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class RecordResult(Result):
    file: Path
    label: str
    channels: list[str]  # a name may be empty
    readings: int
    seconds: float
    rate: float | None  # readings a second, as they arrived; None if they came with pauses, or all within a second
    left_out: int  # lines
    ending: str  # "time", "stopped" or "unplugged"


def record(
    label: str,
    *,
    port: str | None = None,
    seconds: float | None = None,
    output: PathName = DEFAULT_DATA,
    baud: int = BAUD,
    decimal: str | None = None,
    reporter: Reporter = SILENT,
) -> RecordResult:
    """`mlptool record`: adds a recording to `output`/`label`. Ctrl-C or a pulled cable ends it, and loses nothing."""
    folder, earlier = class_folder(Path(output), label), EarlierChannels(Path(output))
    listener, log, file = Listener(port, baud, seconds, decimal), None, None
    reporter.say(f"Listening to {listener.port}" + (f" for {seconds:g} s." if seconds else "; Ctrl-C stops."))
    with at_ctrl_c(listener.stop), reporter.live() as show, ExitStack() as cleanup:
        for readings in listener.readings(partial(earlier.check, listener.port)):
            if file is None or listener.log is not log:
                if file:
                    reporter.say(f"The first lines were not the readings after all. They are in {file.set_aside()}.")
                log, meter = listener.log, _Meter()
                file = cleanup.enter_context(closing(RecordingFile(folder, log.names)))
                reporter.say(f"Recording {described(log.names, len(log.shape.fields))} to {file.path}.")
            file.add(readings)
            show(meter.line(readings, listener.elapsed, listener.rate))
    assert file and listener.ending  # a listener that hears nothing says why
    if listener.rate:
        file.note_rate(listener.rate)
    for note in listener.stream.left_out.notes(listener.port):
        reporter.say(note)
    return RecordResult(
        file=file.path,
        label=label,
        channels=list(listener.log.names or [""] * len(listener.log.shape.fields)),
        readings=file.readings,
        seconds=round(listener.elapsed, 2),
        rate=listener.rate,
        left_out=listener.stream.left_out.lines,
        ending=listener.ending,
    )


class _Meter:
    """Each channel's level within the range that it has had so far."""

    def __init__(self) -> None:
        self._low: np.ndarray | float = np.inf
        self._high: np.ndarray | float = -np.inf

    def line(self, readings: Readings, elapsed: float, rate: float | None) -> str:
        values = np.array([cells for cells in readings.columns if cells.dtype != object][:_MOST_CHANNELS_SHOWN])
        self._low, self._high = np.minimum(self._low, values.min(axis=1)), np.maximum(self._high, values.max(axis=1))
        with np.errstate(all="ignore"):
            shares = np.nan_to_num((values[:, -1] - self._low) / (self._high - self._low))
        levels = (_LEVELS[round(share * (len(_LEVELS) - 1))] * 3 for share in shares)
        channels = "  ".join(f"{value:7.4g} [{level}]" for value, level in zip(values[:, -1], levels, strict=True))
        return f"{elapsed:5.1f} s  {rate or 0:6.1f} Hz  {channels}"
