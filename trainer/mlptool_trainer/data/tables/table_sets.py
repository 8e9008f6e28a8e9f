"""Data sets from tables: one with a label column, or one or more per class."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import labels, limits
from mlptool_trainer.data.dataset import Dataset, Provenance
from mlptool_trainer.data.folders import first_of_each
from mlptool_trainer.data.images.pixel_rows import fitted_samples, pictures_if_any
from mlptool_trainer.data.independence.copies import digests
from mlptool_trainer.data.logs.log import left_out_notes
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.data.segmentation import cut_events, with_event_classes, with_later_event_classes
from mlptool_trainer.data.tables.bookkeeping import Purpose, purpose_of
from mlptool_trainer.data.tables.cells import is_missing, name_key
from mlptool_trainer.data.tables.columns import ColumnRoles, choose_columns, choose_task, match_columns, named_label
from mlptool_trainer.data.tables.drawings import choose_pen_columns, whole_drawings
from mlptool_trainer.data.tables.recordings import (
    has_blocks_of_one_label,
    number_recordings,
    recordings_of,
    subjects,
    suggested_window,
)
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.data.windows import cut_windows
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import SampleFormat, as_rate, usual_step
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import Detail, counted, hertz, listed

_Part = tuple[Table, str, ColumnRoles]  # with the class that its file or folder is named after


@dataclass(frozen=True)
class TableSource(Source):
    takes_table_options = True

    path: Path
    tables: list[tuple[Table, str]]  # each with the class that its file or folder is named after
    notes: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()  # that each table was joined from

    def read(self, options: ReadOptions) -> Dataset:
        first = self.tables[0][0]
        choose = choose_pen_columns if options.strokes else choose_columns
        ignored = {name_key(name) for name in options.ignore}
        only_later = {key for table, _ in self.tables[1:] for key in table.keys} - set(first.keys)
        own = replace(options, ignore=tuple(name for name in options.ignore if name_key(name) not in only_later))
        columns = choose(first, own, file_is_class=len(self.tables) > 1 or options.is_all_normal or bool(first.spans))
        task = choose_task(first, columns.labels, options.label_task) if columns.labels else "classification"
        if options.label_task not in (None, task):
            raise MlptoolError(f"{self.path}: for regression, name the column to predict with --label")
        is_guess = not (options.label or options.task or named_label(first, columns.labels))
        if is_guess and task == "regression" and self.path.is_dir():  # where the name of a file usually is its class
            raise MlptoolError(
                f"{self.path}: holds one table, with no column of classes. To learn that it is normal, give "
                f"--task anomaly; to predict {first.title(columns.labels[0])}, give --task regression"
            )
        form, roles = replace(_describe(first, columns, options), sensors=self.sensors), [columns]
        for table, _ in self.tables[1:]:
            roles.append(match_columns(table, form, len(columns.features), len(columns.labels)))
            if len(roles[-1].labels) < len(columns.labels):
                raise MlptoolError(f"{table.path}: has no label column, as {first.path.name} has")
            if not options.strokes and (form.columns or table.width == first.width):
                _refuse_lost_features(first, columns, table, ignored)
        rows, parts = self._rows(roles, form, task == "regression", None)

        label = " and ".join(map(first.title, columns.labels)) or "the name of each file or folder"
        may_change = not options.task and len(columns.labels) == 1 and columns.labels[0] not in first.words
        rows = rows.noting(f"Label: {label}. Task: {options.task or task}{' (--task changes it)' * may_change}.")
        if is_guess and task == "regression" and form.window > 1:
            rows = rows.noting("If this is a recording of how things normally are, give --task anomaly.")
        if form.is_drawing:
            return whole_drawings(self.path, rows)
        if {"stroke", "x", "y"} <= set(first.keys):
            rows = rows.noting("These look like pen points. To learn from whole drawings, give --features strokes.")
        if rows.recordings is not None:
            rows = rows.noting(Detail(f"Found {counted(int(rows.recordings.max()) + 1, 'recording')}."))
        if form.window == 1 and not options.size and (advice := suggested_window(rows, first, columns, len(parts))):
            rows = rows.noting(advice)
        return pictures_if_any(self.path, _windowed(self.path, rows, parts, options), options)

    def read_as(self, schema: Schema) -> Dataset:
        form, known = schema.form, schema.task.labels if isinstance(schema.task, Classification) else None
        roles = [_matched(table, schema) for table, _ in self.tables]
        for (table, name), columns in zip(self.tables, roles, strict=True):
            is_named_after_class = known is not None and (
                len(self.tables) > 1 or name in map(str, known) or schema.allows_other_labels or table.spans
            )
            if not columns.labels and not is_named_after_class:
                wanted = f"has no label column {' or '.join(map(repr, form.label_columns))}".rstrip()
                raise MlptoolError(f"{table.path}: {wanted}; `mlptool recall` needs none")
        rows, parts = self._rows(roles, form, not isinstance(schema.task, Classification), schema)
        dataset = whole_drawings(self.path, rows) if form.is_drawing else _windowed(self.path, rows, parts)
        return replace(dataset, x=fitted_samples(self.path, dataset.x, schema))

    def _rows(
        self, roles: list[ColumnRoles], form: SampleFormat, regression: bool, schema: Schema | None
    ) -> tuple[Dataset, list[_Part]]:
        """One sample per row, and the tables that they are from. With a `schema`, the labels must be its own."""
        limits.check_samples(self.path, sum(len(table.values) for table, _ in self.tables), len(roles[0].features), 8)
        parts = [(table, name, columns) for (table, name), columns in zip(self.tables, roles, strict=True)]
        notes = [*self.notes, *(note for table, _, columns in parts for note in (*table.notes, *columns.notes))]
        notes += left_out_notes({table.path: table.left_out for table, _ in self.tables})
        recorded = len(parts) > 1 or form.window > 1 or roles[0].recording is not None
        recorded = recorded or (not regression and has_blocks_of_one_label(self.tables[0][0], roles[0]))
        if len(parts) > 1:
            parts, repeats = _without_repeats(parts, regression)
            notes += repeats

        xs, ys, numbers = [], [], list[Array]()
        classes: dict[str, int] = {}
        for table, name, columns in parts:
            xs.append(table.numbers(columns.features))
            texts, codes = _classes(table, [] if regression else columns.labels, name)
            if regression:
                ys.append(table.numbers(columns.labels))
            elif schema is None:
                renumbered = np.array([classes.setdefault(text, len(classes)) for text in texts])
                ys.append(renumbered[codes] if ys else codes)
            else:
                ys.append(labels.known(schema, texts, codes, partial(_label_place, table, columns)))
            if recorded:
                earlier = numbers[-1].max() + 1 if numbers else 0
                numbers.append(earlier + number_recordings(table, columns, codes, form.window))
        x, y = (arrays[0] if len(arrays) == 1 else np.concatenate(arrays) for arrays in (xs, ys))
        first, grouped = self.tables[0][0], any(columns.group is not None for columns in roles)
        return Dataset(
            x.astype(np.uint8) if first.stored_as_bytes else x,
            labels.typed(self.path, list(classes), y) if classes else y,
            regression,
            np.concatenate(numbers) if recorded else None,
            form,
            tuple(dict.fromkeys(notes)),
            timed=bool(roles[0].unused_as(first, Purpose.CLOCK)),
            subjects=np.concatenate([subjects(table, columns) for table, _, columns in parts]) if grouped else None,
            provenance=Provenance.of_rows([table.path for table, *_ in parts], [table.lines for table, *_ in parts]),
        ), parts


def table_samples(table: Table, schema: Schema) -> Dataset:
    """The samples of a table that needs no labels."""
    form, provenance = schema.form, Provenance.of_rows([table.path], [table.lines])
    classes = np.zeros(len(table.values), np.intp)
    if form.window > 1 and table.width == schema.sample_length:  # each row is a window
        return Dataset(table.numbers(list(range(table.width))), classes, sample_format=form, provenance=provenance)
    columns = _matched(table, schema)
    dataset = Dataset(table.numbers(columns.features), classes, sample_format=form, provenance=provenance)
    if form.window > 1:
        if columns.labels and isinstance(schema.task, Classification):
            classes = table.texts(columns.labels[0])[1]
        rows = replace(dataset, y=classes, recordings=number_recordings(table, columns, classes, form.window))
        if form.is_drawing:
            return replace(whole_drawings(table.path, rows), notes=())
        recordings, notes = recordings_of(rows, [(table, columns)], is_new=False)
        dataset = replace(cut_windows(table.path, recordings, form, form.step), notes=tuple(notes))
    return replace(dataset, x=fitted_samples(table.path, dataset.x, schema))


def _windowed(source: Path, rows: Dataset, parts: list[_Part], options: ReadOptions | None = None) -> Dataset:
    """For a model, the recordings are cut as its own were. With the `options` of a new one, they decide how."""
    if rows.sample_format.window == 1:
        return rows
    recordings, notes = recordings_of(rows, [(table, columns) for table, _, columns in parts], options is not None)
    uncut = replace(rows.sample_format, rate=recordings[0].rate)
    form = with_event_classes(uncut, recordings, options) if options else uncut
    events, event_notes = cut_events(recordings, form if options else with_later_event_classes(form, recordings))
    dataset = cut_windows(source, events, form, form.step)
    if options and form.repeated and not np.isin(form.background, dataset.y.astype(str)).any():
        # No rest is as long as a window, so the events are learned with the rests around them, as they came.
        dataset, event_notes = cut_windows(source, recordings, uncut, form.step), []
    if options and not rows.regression:
        learned = np.unique(dataset.y).astype(str)
        if lost := [str(label) for label in np.unique(rows.y) if str(label) not in learned]:
            raise MlptoolError(f"{source}: no recording of {listed(lost)} has {form.window:,} rows")
    timing = f" ({form.window / form.rate:.3g} s at {hertz(form.rate)})" if form.rate else ""
    summary = f"A sample is a window of {form.window} rows{timing}, and one begins every {counted(form.step, 'row')}."
    return replace(dataset, notes=(*rows.notes, *notes, *event_notes, summary, *dataset.notes), timed=rows.timed)


def _refuse_lost_features(first: Table, columns: ColumnRoles, table: Table, ignored: set[str]) -> None:
    """The first table decides the features, so a column that it lacks, or has as text, would be lost for all."""
    by_name = bool(first.keys and table.keys)
    as_text = set(first.words) - {*columns.labels, columns.recording, columns.group}
    for column in set(range(table.width)) - set(table.words):
        key = table.keys[column] if by_name else str(column + 1)
        own = (first.keys.index(key) if key in first.keys else None) if by_name else column
        if (own is not None and own not in as_text) or ignored & {key, str(column + 1)}:
            continue
        if purpose_of(table, column) is Purpose.REAL:
            raise MlptoolError(
                f"{first.path}: has no numbers in {table.title(column)}, as {table.path} has; correct it, "
                f"or give --ignore {table.option_word(column)}"
            )


def _matched(table: Table, schema: Schema) -> ColumnRoles:
    return match_columns(table, schema.form, schema.row_length, schema.targets)


def _without_repeats(parts: list[_Part], regression: bool) -> tuple[list[_Part], tuple[str, ...]]:
    """Files with the same samples and labels count once, however each was saved; and a note on the others."""
    by_name = sorted(range(len(parts)), key=lambda place: len(parts[place][1]))
    contents, first_names = [], dict[bytes, str]()
    for table, name, columns in (parts[place] for place in by_name):
        samples = digests(table.numbers(columns.features)).tobytes()
        if name.startswith(first_names.setdefault(samples, name)):
            name = first_names[samples]  # "lift - Copy" is no class of its own
        if regression:
            label_digests = digests(table.numbers(columns.labels))
        else:
            texts, codes = _classes(table, columns.labels, name)
            label_digests = np.array([hash(text) for text in texts])[codes]
        contents.append((samples, label_digests.tobytes()))
    kept, notes = first_of_each([parts[place][0].path for place in by_name], contents)
    return [parts[place] for place in sorted(by_name[index] for index in kept)], notes


def _describe(table: Table, columns: ColumnRoles, options: ReadOptions) -> SampleFormat:
    names = table.names or ()
    features = tuple(names[column] for column in columns.features if names)
    usable = bool(features) and all(features) and len(set(map(name_key, features))) == len(features)
    form = SampleFormat(
        columns=features if usable else None,
        window=options.window,
        step=options.step or usual_step(options.window),
        label_columns=tuple(names[column] for column in columns.labels if names),
        recording_column=names[columns.recording] if names and columns.recording is not None else None,
        group_column=names[columns.group] if names and columns.group is not None else None,
        roles=columns.letters(table.width),
        rate=options.sample_rate and as_rate(options.sample_rate),
        encoding=options.encoding,
        decimal=options.decimal,
    )
    return form.of_drawings() if options.strokes else form


def _classes(table: Table, columns: list[int], name: str) -> tuple[list[str], Array]:
    if not columns and table.spans:
        starts, stops, names = zip(*table.spans, strict=True)
        if (0, *stops) != (*starts, len(table.values)):
            raise MlptoolError(f"{table.path}: its labelled spans must cover its {len(table.values):,} rows, once each")
        texts, codes = labels.distinct(names)
        return texts, np.repeat(codes, np.subtract(stops, starts))
    if not columns:
        return [name], np.zeros(len(table.values), np.intp)
    texts, codes = table.texts(columns[0])
    missing = np.array(list(map(is_missing, texts)))
    if missing.any():
        place = table.place(int(np.argmax(missing[codes])), columns[0])
        raise MlptoolError(f"{place}: the label is missing; fill it in, or name another column with --label")
    return texts, codes


def _label_place(table: Table, columns: ColumnRoles, row: int) -> str:
    return table.place(row, columns.labels[0]) if columns.labels else str(table.path)
