"""A model's answers, on the host, to the readings that a board prints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mlptool.link.listening import Listener
from mlptool.workflows.recall import Entry, RecalledFile
from mlptool.workflows.shared.files import as_exported
from mlptool.workflows.shared.results import SILENT, PathName, Reporter
from mlptool_export.emit.folder import DEFAULT_FOLDER
from mlptool_firmware.boards import BAUD
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.images.pixel_rows import fitted_samples
from mlptool_trainer.data.logs.recording_file import described
from mlptool_trainer.data.logs.stream import StreamSamples
from mlptool_trainer.data.rates import differ, rounded_rate
from mlptool_trainer.data.scale import units_note
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.events import Debouncer
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import load
from mlptool_trainer.wording import hertz

_TIMING_SECONDS = 1.5  # after which the arrival of readings without a clock tells their rate


@dataclass(frozen=True)
class Heard:
    """The windows that some readings have completed."""

    windows: RecalledFile
    events: dict[int, Entry]  # by the number of their window among these

    def entries(self) -> Iterator[Entry]:
        for number, entry in enumerate(self.windows.entries(slice(None))):
            event = self.events[number]["label"] if number in self.events else None
            yield entry | {"event": event} if self.windows.fixed.detector else entry


def listen(
    port: str,
    *,
    model: PathName | None = None,
    seconds: float | None = None,
    baud: int = BAUD,
    build: PathName = DEFAULT_FOLDER,
    reporter: Reporter = SILENT,
) -> Iterator[Entry]:
    """`mlptool recall --listen`: yields each answer as it comes, in the form of `recall`'s results.

    A classifier of windows adds "event": the label that a board would report with this answer, or None."""
    for heard in answers_heard(port, model, seconds, baud, build, reporter):
        yield from heard.entries()


def answers_heard(
    port: str, model: PathName | None, seconds: float | None, baud: int, build: PathName, reporter: Reporter
) -> Iterator[Heard]:
    fixed = as_exported(load(model or DEFAULT_MODEL), build)
    schema, debouncer = Schema.of_model(fixed.model), Debouncer()
    if fixed.stream:  # as on a board
        schema = replace(schema, form=replace(schema.form, step=fixed.stream.step))
    if schema.form.is_drawing:
        raise MlptoolError("a model of strokes takes whole drawings; save some with `mlptool record`, and recall that")
    listener, log, form = Listener(port, baud, seconds, schema.form.decimal), None, schema.form
    said_rate = said_units = False
    for readings in listener.readings(lambda log: StreamSamples(port, log, schema)):
        if listener.log is not log:
            log, samples = listener.log, StreamSamples(port, listener.log, schema)
            reporter.say(f"{port} sends {described(log.names, len(log.shape.fields))}.")
        rate = samples.rate_by_clock(readings) or (listener.rate if listener.elapsed > _TIMING_SECONDS else None)
        if not said_rate and rate and form.rate and differ(rate, form.rate):
            reporter.say(
                f"{port} delivers {hertz(rounded_rate(rate))}, and the model has learned {hertz(form.rate)}, so its "
                "answers may be wrong. Change the sketch's rate, or train with --sample-rate."
            )
            said_rate = True
        for x, lines, last_lines, is_fresh in samples.add(readings):
            debouncer = Debouncer() if is_fresh else debouncer
            x = fitted_samples(Path(port), x, schema)
            if not said_units and (note := units_note(Dataset(x, lines, sample_format=form))):
                reporter.say(note)
                said_units = True
            windows = RecalledFile(Path(port), fixed, x, lines)
            found = fixed.detector.detect(fixed.run(fixed.encode(x)), earlier=debouncer) if fixed.detector else []
            yield Heard(windows, {k: {"label": windows.label(label), "row": int(last_lines[k])} for k, label in found})
    for note in listener.stream.left_out.notes(port):
        reporter.say(note)
    if listener.ending == "unplugged":
        reporter.say(f"{port} went away.")
