"""A model's answers, on the host, to the readings that a board prints."""

from collections.abc import Iterator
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
from mlptool_trainer.data.rates import differ, rounded_rate
from mlptool_trainer.data.scale import units_note
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.tables.stream_samples import StreamSamples
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import load
from mlptool_trainer.wording import hertz

_TIMING_SECONDS = 1.5  # after which the arrival of readings without a clock tells their rate


def listen(
    port: str,
    *,
    model: PathName | None = None,
    seconds: float | None = None,
    baud: int = BAUD,
    build: PathName = DEFAULT_FOLDER,
    reporter: Reporter = SILENT,
) -> Iterator[Entry]:
    """`mlptool recall --listen`: yields each answer as it comes, in the form of `recall`'s results."""
    for block in answers_heard(port, model, seconds, baud, build, reporter):
        yield from block.entries(slice(None))


def answers_heard(
    port: str, model: PathName | None, seconds: float | None, baud: int, build: PathName, reporter: Reporter
) -> Iterator[RecalledFile]:
    fixed = as_exported(load(model or DEFAULT_MODEL), build)
    schema = Schema.of_model(fixed.model)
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
        x, lines = samples.add(readings)
        if len(x):
            x = fitted_samples(Path(port), x, schema)
            if not said_units and (note := units_note(Dataset(x, lines, sample_format=form))):
                reporter.say(note)
                said_units = True
            yield RecalledFile(Path(port), fixed, x, lines)
    for note in listener.stream.left_out.notes(port):
        reporter.say(note)
    if listener.ending == "unplugged":
        reporter.say(f"{port} went away.")
