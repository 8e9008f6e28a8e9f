"""The float network: running it, measuring it, saving and loading it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array, numbers, row_blocks, samples_of_length
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.pen import pen_samples
from mlptool_trainer.model.contents import ModelContents
from mlptool_trainer.model.events import EventRule
from mlptool_trainer.model.file import read_model, write_model
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Classification, Rejecting
from mlptool_trainer.model.zeros import MEASURED_SAMPLES, ZeroPattern

FLOAT_PEAK = 2.0  # sound in floats ends at 1, but may overshoot once it is resampled


@dataclass(frozen=True, repr=False)
class Model(ModelContents):
    def __repr__(self) -> str:
        activation = [layer.activation.name for layer in self.layers[:1]]
        return f"<Model {' '.join([self.shape_text, *activation, self.task.name])}>"

    @property
    def shape_text(self) -> str:
        """Such as 64-32-10."""
        sizes = (*self.time_delay.widths, *self.sizes[1:]) if self.time_delay else self.sizes
        return "-".join(map(str, sizes)) if self.layers else f"{self.sizes[0]}-input"

    @property
    def network(self) -> "Model":
        """The network alone, which takes the features."""
        model = self.without_rejection
        return (
            replace(model, front_end=None, time_delay=None, events=None, sample_format=SampleFormat())
            if self.front_end
            else model
        )

    @property
    def without_rejection(self) -> "Model":
        return (
            replace(self, task=self.task.closed, clusters=None, events=None)
            if isinstance(self.task, Rejecting)
            else self
        )

    @property
    def event_rule(self) -> EventRule | None:
        """None unless it classifies the windows of a signal."""
        form = self.sample_format
        if not isinstance(self.task, Classification) or self.output_count < 2 or form.window == 1 or form.is_drawing:
            return None
        return self.events or EventRule.usual(self.task, form)

    @property
    def labels(self) -> Array | None:
        """One per output; None for regression. To tell the tasks apart, ask `task`."""
        return self.task.labels if isinstance(self.task, Classification) else None

    @property
    def output_names(self) -> list[str]:
        if isinstance(self.task, Classification):
            return [str(label) for label in self.task.labels]
        names = self.sample_format.label_columns
        return list(names) if len(names) == self.output_count else [f"output {i + 1}" for i in range(self.output_count)]

    def outputs(self, x: ArrayLike) -> Array:
        """The last layer's floats, before any softmax; in the user's units for regression."""
        return self._in_blocks(x, lambda outputs: outputs)

    def predict(self, x: ArrayLike) -> Array:
        """The user's own labels, or values in the user's units (one per sample if there is one output)."""
        return self._in_blocks(x, self.task.answers)

    def probabilities(self, outputs: Array) -> Array:
        """Each class's share of 1, from `outputs(x)` or from decoded scores."""
        if not isinstance(self.task, Classification):
            raise MlptoolError("this model predicts amounts, so it has no probabilities")
        return self.task.values(outputs)

    def accuracy(self, outputs: Array, y: ArrayLike) -> float:
        """The share of samples classified rightly; for regression, R squared."""
        return self.task.score(outputs, y)

    def samples(self, x: ArrayLike) -> Array:
        """A caller's raw samples, with each one's numbers along the last axis."""
        form = self.sample_format
        if form.is_drawing:
            return samples_of_length(pen_samples(x), self.sample_length)
        values = numbers(x, "x")
        layout = form.image_shape or (form.window, self.sample_length // form.window)
        if min(layout) > 1 and values.shape[-2:] == layout[::-1] != layout:
            parts = "rows x columns" if form.image_shape else "readings x channels"
            raise MlptoolError(f"a sample is {parts}, {layout}, but x has the shape {values.shape}; swap its last axes")
        if form.is_sound and values.size:
            _check_loudness(values, max(np.abs(ends).max() for ends in self.raw_range))
        return samples_of_length(values, self.sample_length)

    def network_inputs(self, rows: Array) -> Array:
        """For rows of raw samples: their features, or else the rows themselves."""
        features = self.front_end.run(rows) if self.front_end else rows
        return self.time_delay.run(features) if self.time_delay else features

    def measured_on(self, x: Array) -> "Model":
        """The same network, with each layer's `sum_range`, `zero_share` and `zeros` taken from these samples."""
        count = len(self.layers)
        low, high, zeros = np.full(count, np.inf), np.full(count, -np.inf), np.zeros(count)
        # Drawn, since evenly spaced samples could keep step with the order of the classes.
        in_detail = np.random.default_rng(0).permutation(len(x)) < MEASURED_SAMPLES
        is_zero: list[list[Array]] = [[] for _ in self.layers]
        for block in row_blocks(len(x), max(self.sizes)):
            inputs = self.network_inputs(x[block])
            for index, (sums, values) in enumerate(self._layer_by_layer(inputs)):
                low[index], high[index] = np.minimum(low[index], sums.min()), np.maximum(high[index], sums.max())
                zeros[index] += np.count_nonzero(inputs == 0) / inputs.shape[1]
                is_zero[index].append(inputs[in_detail[block]] == 0)
                inputs = values
        layers = (
            replace(
                layer,
                sum_range=(float(low[index]), float(high[index])),
                zero_share=float(zeros[index] / len(x)),
                zeros=ZeroPattern.of(np.vstack(is_zero[index]), may_reorder=index > 0) if zeros[index] else None,
            )
            for index, layer in enumerate(self.layers)
        )
        return replace(self, layers=tuple(layers))

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a model file. It replaces an earlier model, and no other kind of file."""
        write_model(self, Path(path))

    def _in_blocks(self, x: ArrayLike, finish: Callable[[Array], Array]) -> Array:
        """Keeps only what `finish` makes of the outputs, so that many samples of many classes take little memory."""
        samples = self.samples(x)
        rows = samples.reshape(-1, self.sample_length)
        empty = finish(np.empty((0, self.output_count)))
        result = np.empty((len(rows), *empty.shape[1:]), empty.dtype)
        for block in row_blocks(len(rows), max(self.sample_length, *self.sizes)):
            result[block] = finish(self._outputs_for(self.network_inputs(rows[block])))
        return result.reshape(samples.shape[:-1] + empty.shape[1:])

    def _outputs_for(self, inputs: Array) -> Array:
        if self.clusters and not self.layers:  # the output for `normal` stands where the other meets it
            return self.clusters.outputs(inputs, np.full((len(inputs), 1), self.clusters.sharpness))
        *_, (_, values) = self._layer_by_layer(inputs)
        outputs = values * self.output_scale + self.output_offset
        return self.clusters.outputs(inputs, outputs) if self.clusters else np.asarray(outputs)

    def _layer_by_layer(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Each layer's weighted sums and activations."""
        values = rows * self.input_scale
        values += self.input_offset
        for layer in self.layers:
            sums = values @ layer.weights + layer.bias
            values = layer.activation(sums)
            yield sums, values


def _check_loudness(sound: Array, peak_in_training: float) -> None:
    """Libraries give sound either as 16-bit whole numbers or as floats within 1."""
    peak = max(-float(sound.min()), float(sound.max()))
    if peak <= FLOAT_PEAK < peak_in_training and (sound % 1).any():
        raise MlptoolError("the model learned sound as 16-bit whole numbers, but x lies within 1; pass x * 32768")
    if peak_in_training <= FLOAT_PEAK < peak and not (sound % 1).any():
        raise MlptoolError("the model learned sound as floats within 1, but x is whole numbers; pass x / 32768")


def load(path: str | PathLike[str]) -> Model:
    """Reads a model that `Model.save`, `mlptool train` or `mlptool import` wrote."""
    return Model(**vars(read_model(Path(path))))
