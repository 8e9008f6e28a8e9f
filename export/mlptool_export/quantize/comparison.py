"""The integer model beside the float one, measured on samples."""

from dataclasses import dataclass

import numpy as np

from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.lowering import lower
from mlptool_export.quantize.quantizer import float_layers
from mlptool_export.quantize.rounding import keeps_steps
from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification, mean_score

LAYER_SAMPLES = 1000
MADE_UP_SAMPLES = 200
TIE = 2 / 255  # of the scores' span: two steps of a score that has 8 bits


@dataclass(frozen=True)
class Comparison:
    float_accuracy: float | None  # None without targets that allow a score
    fixed_accuracy: float | None
    agreement: float  # the integers' score, with the float model's answers as the truth
    drop: float  # the score that the integers lose; for regression, on the output that loses most
    worst_errors: Array  # for each output
    spans: Array  # of each float output; class scores are compared with each other, so they share one
    answers: Array  # of the integers

    @property
    def worst_output(self) -> int:
        """The one whose error is the largest share of its span."""
        return int(np.argmax(self.worst_errors / self.spans))

    @property
    def worst_error(self) -> float:
        return float(self.worst_errors[self.worst_output])

    @property
    def span(self) -> float:
        return float(self.spans[self.worst_output])


def compare(fixed: FixedModel, x: Array, y: Array | None) -> Comparison:
    task, count = fixed.task, fixed.output_count
    worst_errors, low, high = np.zeros(count), np.full(count, np.inf), np.full(count, -np.inf)
    float_answers, fixed_answers, shortfalls = [], [], []
    for block in row_blocks(len(x), fixed.widest):
        floats, decoded = fixed.model.outputs(x[block]), fixed.decode(fixed.run(fixed.encode(x[block])))
        worst_errors = np.maximum(worst_errors, np.abs(decoded - floats).max(axis=0))
        low, high = np.minimum(low, floats.min(axis=0)), np.maximum(high, floats.max(axis=0))
        float_answers.append(task.answers(floats))
        fixed_answers.append(task.answers(decoded))
        shortfalls.append(floats.max(axis=1) - floats[np.arange(len(floats)), decoded.argmax(axis=1)])
    if isinstance(task, Classification):
        low, high = np.full(count, low.min()), np.full(count, high.max())
    spans = np.array([_span(ends) for ends in np.column_stack([low, high])])

    before, after = np.concatenate(float_answers), np.concatenate(fixed_answers)
    agreements = task.scores(after, before)
    # R squared needs answers that vary. Where the float model's do not, the error is set against their size.
    agreements = np.where(np.isnan(agreements), 1 - (worst_errors / spans)[: len(agreements)] ** 2, agreements)
    drops = 1 - agreements
    layers = fixed.model.named_layers.values()
    if isinstance(task, Classification) and all(keeps_steps(layer, fixed.format) for layer in layers):
        # No weight was rounded, and an 8-bit runtime could not tell such close classes apart either.
        drops = np.mean(np.concatenate(shortfalls) > TIE * spans[0], keepdims=True)
    in_float, in_fixed = (drops * np.nan if y is None else task.scores(answers, y) for answers in (before, after))
    drop = float(np.where(np.isnan(in_float), drops, in_float - in_fixed).max())
    return Comparison(
        mean_score(in_float), mean_score(in_fixed), float(agreements.mean()), drop, worst_errors, spans, after
    )


def layer_errors(fixed: FixedModel, x: Array) -> list[float]:
    """Each layer's worst error, as a share of the span of its float outputs."""
    if not fixed.layers:
        return []
    model, x, network = fixed.model, x[:LAYER_SAMPLES], fixed.network
    exact = []
    if model.front_end and model.time_delay:
        steps = zip(model.time_delay.layers, model.time_delay.layer_by_layer(model.front_end.run(x)), strict=True)
        exact = [layer.activation(sums).reshape(len(x), -1) for layer, (_, sums) in steps]
    values = (model.network_inputs(x) - network.encoding.centre.astype(np.float64)) * network.encoding.gain
    for layer in float_layers(network.model, network.encoding):
        values = layer.activation(values @ layer.weights + layer.bias)
        exact.append(values)
    program = lower([stage for stage in fixed.stages if stage is not fixed.distance], fixed.program.input, None)
    buffers = program.run(fixed.encode(x))
    traced = {each.stage: buffers[each.destination] for each in program.operations}
    return [
        float(np.abs(traced[layer] * layer.step - values).max()) / _span(values)
        for layer, values in zip(fixed.layers, exact, strict=True)
    ]


def made_up_samples(model: Model) -> Array:
    """For a model with no data at hand: seeded noise within its ranges, with as many zeros as its data had."""
    random = np.random.default_rng(0)
    x = random.uniform(*model.raw_range, (MADE_UP_SAMPLES, model.sample_length))
    if model.front_end:
        return np.rint(x) if model.front_end.encoding.is_raw else x
    if model.whole_inputs:
        x = np.clip(np.ceil(x), model.input_low, model.input_high)
    zero_share = model.layers[0].zero_share if model.layers else 0
    zeros = (random.random(x.shape) < zero_share) & (model.input_low <= 0) & (model.input_high >= 0)
    return np.where(zeros, 0, x)


def _span(values: Array) -> float:
    """Of constant values, their size instead, so that a share of it still means something."""
    return float(np.ptp(values) or np.abs(values).max() or 1)
