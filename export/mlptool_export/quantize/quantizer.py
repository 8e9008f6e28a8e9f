"""From a float model to integers. Every scale is chosen here, from the model alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlptool_export.program.dense import (
    INT16_MAX,
    SHORT_SUM_LIMIT,
    SUM_LIMIT,
    DenseStage,
    largest_sum,
    largest_sums,
    sum_bounds,
)
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.pooling import PoolingStage
from mlptool_export.quantize.distance import anomaly_model, with_distance
from mlptool_export.quantize.encoding import choose_encoding, folded_weights
from mlptool_export.quantize.learning import able_to_learn
from mlptool_export.quantize.output_rule import MAX_SHIFT, finest_level, output_rule
from mlptool_export.quantize.rounding import (
    GAIN_SPREAD,
    heaviest_neuron,
    keeps_steps,
    rounded,
    rounding_noise,
    weight_steps,
)
from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.composition import SlidingStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import INT16_RANGE, Stage
from mlptool_trainer.model.activations import Activation, Shape
from mlptool_trainer.model.contents import Layer
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import NumberFormat, number_format
from mlptool_trainer.model.task import Classification, Regression
from mlptool_trainer.model.time_delay import TimeDelay

ROUNDING_ROOM = 1.02  # the steps may yet grow, and move the sums a little
UNSEEN_SHARE = 4  # where no sums were measured, the worst case is taken as this many times the usual
FULL_GAIN = INT16_MAX
GAINED_SUM_BITS = 15  # an int16, whose product with a gain stays within SUM_LIMIT
HEADROOM = 6  # sums this many times larger than any in training do not saturate
# A range that cannot saturate is taken if it is at most this many times the range seen in training.
HIDDEN_SLACK, SCORE_SLACK = 16, 32
# A regression on whole-number readings follows readings FAR_READINGS times as large as any in training, as long as its
# sums stay within FAR_SLACK times the range seen. That about doubles the rounding error, which a classifier is spared.
FAR_READINGS, FAR_SLACK = 8, 40
# Short sums are faster, and are taken if they leave this many levels for the outputs seen in training. A table that
# never flattens needs more, since it may reach twice as far as was asked, and rounds a second time.
ENOUGH_LEVELS, RAMP_LEVELS = 256, 2048


Bounds = tuple[Array, Array]  # the lowest and the highest value of each input


@dataclass(frozen=True)
class Signal:
    """A layer's integer inputs."""

    limits: tuple[int, int]  # for any input to the model
    usual: Bounds  # while the model's input stays within the training range
    far: Bounds | None  # for readings far outside it; None where those need not be followed
    mean: Array  # the input at which the bias corrects the weights' rounding error

    def repeated(self, count: int) -> "Signal":
        """For a layer that reads several positions of it, and so `count` numbers."""

        def widened(bounds: Bounds) -> Bounds:
            return np.resize(bounds[0], count), np.resize(bounds[1], count)

        return Signal(self.limits, widened(self.usual), self.far and widened(self.far), np.resize(self.mean, count))


def quantize(model: Model, form: str | None = None, *, learn: bool = False, states: int | None = None) -> FixedModel:
    """`form` is "q15", "q7" or "q4"; by default, what the model was trained for. With `learn`, a board can learn on.

    An anomaly model then keeps so many `states`, by default four."""
    if states is not None and not learn:
        raise MlptoolError("--states needs --learn")
    chosen = number_format(model.number_format if form is None else form)
    fixed = _network(model.without_rejection, chosen) if model.layers else anomaly_model(model, chosen)
    if model.layers and model.clusters:
        fixed = with_distance(fixed, model)
    return able_to_learn(fixed, states) if learn else fixed


def _network(model: Model, chosen: NumberFormat) -> FixedModel:
    """A network behind a front end."""
    if model.front_end is None:
        return _quantized(model, chosen, choose_encoding(model, chosen))
    features = model.front_end.stage
    # Its features never leave their range, so the network has nothing to clamp and no far readings to follow.
    on_features = replace(model.network, whole_inputs=False)
    before: list[Stage] = [features]
    step = 1.0
    if model.time_delay:
        following = float_layers(on_features, Encoding.unchanged(model.sizes[0], *INT16_RANGE))[0]
        stages, step = _time_delay(model.time_delay, features, following, chosen)
        before += stages
    network = _quantized(on_features, chosen, Encoding.in_steps(model.sizes[0], *before[-1].output_range, step))
    first, *others = network.layers
    stages = [*before, replace(first, clamps_inputs=False), *others]
    return replace(network, model=model, encoding=model.front_end.encoding, stages=tuple(stages))


def _time_delay(delay: TimeDelay, features: Stage, following: Layer, form: NumberFormat) -> tuple[list[Stage], float]:
    """The sliding layers and the pooling, and what one unit of its outputs is worth."""
    low, high = (np.full(delay.layers[0].inputs, end) for end in features.output_range)
    layers = _chain(delay.layers, Signal(features.output_range, (low, high), None, np.zeros(len(low))), form, following)
    stages, positions = list[Stage](), features.outputs // delay.width
    for layer, width, stride in zip(layers, delay.widths, delay.strides, strict=False):
        sliding = SlidingStage(layer, positions, width, stride)
        stages, positions = [*stages, sliding], sliding.frames
    last = layers[-1]
    return [*stages, PoolingStage.over(positions, last.outputs, delay.pooling, last.output_range)], last.step


def _chain(layers: Sequence[Layer], signal: Signal, form: NumberFormat, after: Layer | None = None) -> list[DenseStage]:
    """Each layer reads one or more positions of the outputs before it. `after` reads the last one's."""
    every = [each if keeps_steps(each, form) else replace(each, steps=None) for each in (*layers, after) if each]
    fixed: list[DenseStage] = []
    for layer, following in zip(every[: len(layers)], [*every[1:], None], strict=False):
        signal = signal.repeated(layer.inputs)
        fixed.append(_fixed_layer(_rescaled(layer, fixed[-1].step if fixed else 1.0), signal, following, form))
        usual, far = output_bounds(fixed[-1], *signal.usual), signal.far and output_bounds(fixed[-1], *signal.far)
        signal = Signal(fixed[-1].output_range, usual, far, np.zeros(layer.outputs))
    return fixed


def _quantized(model: Model, chosen: NumberFormat, encoding: Encoding) -> FixedModel:
    fixed = _chain(float_layers(model, encoding), _input_signal(model, encoding), chosen)
    scale, offset = model.output_scale, model.output_offset
    if _scales_classes_apart(model):
        scale, offset = np.ones(len(scale)), np.zeros(len(scale))
    fixed[0] = replace(fixed[0], byte_inputs=encoding.dtype == np.uint8, clamps_inputs=encoding.clamps)
    return FixedModel(model, chosen, encoding, tuple(fixed), model.task, scale * fixed[-1].step, offset)


def float_layers(model: Model, encoding: Encoding) -> list[Layer]:
    """The float network that the integers stand for: from codes, to outputs that share one scale."""
    layers = [_acting_on_codes(model.layers[0], model, encoding), *model.layers[1:]]
    if _scales_classes_apart(model):
        layers[-1:] = _with_output_scaling(layers[-1], model.output_scale, model.output_offset)
    return layers


def output_bounds(layer: DenseStage, low: Array, high: Array) -> tuple[Array, Array]:
    """Each output's range for inputs in [low, high]."""
    sums = np.array(sum_bounds(layer.weights, layer.bias, low, high), np.int64)
    levels = np.clip(layer.rescale(sums), layer.low, layer.high)
    reached = layer.activate(np.vstack([levels, *(np.clip(turn, *levels) for turn in _turns(layer))]))
    return reached.min(axis=0), reached.max(axis=0)


def _turns(layer: DenseStage) -> list[int]:
    """The levels of its table's lowest and highest entry. Only there can it change between falling and rising."""
    if layer.table is None:
        return []
    entries = int(layer.table.argmin()), int(layer.table.argmax())
    return [(entry - len(layer.table) // 2) << layer.fraction_bits for entry in entries]


def _input_signal(model: Model, encoding: Encoding) -> Signal:
    def codes(low: Array, high: Array) -> Bounds:
        return encoding.encode(low).astype(np.int64), encoding.encode(high).astype(np.int64)

    usual, far = codes(model.input_low, model.input_high), None
    if model.whole_inputs and not model.byte_inputs and isinstance(model.task, Regression):
        largest = FAR_READINGS * np.maximum(-model.input_low, model.input_high)
        far = codes(-largest, largest)
    mean = -model.input_offset / np.where(model.input_scale == 0, 1, model.input_scale)
    return Signal((encoding.low, encoding.high), usual, far, np.clip(encoding.encode(mean), *usual))


def _acting_on_codes(layer: Layer, model: Model, encoding: Encoding) -> Layer:
    centre = encoding.centre.astype(np.float64) * model.input_scale + model.input_offset
    factors = np.abs(model.input_scale / encoding.gain.astype(np.float64))
    on_grid = layer.steps is not None and np.allclose(factors[factors > 0], factors.max(), rtol=1e-4, atol=0)
    steps = layer.steps * factors.max() if layer.steps is not None and on_grid else None
    weights, bias = folded_weights(model, encoding.gain), layer.bias + centre @ layer.weights
    zero_share = layer.zero_share * float(np.mean(encoding.centre == 0))
    return replace(layer, weights=weights, bias=bias, steps=steps, zero_share=zero_share)


def _scales_classes_apart(model: Model) -> bool:
    """The board picks the highest score, so such scaling must happen before it does."""
    scale, offset = model.output_scale, model.output_offset
    return isinstance(model.task, Classification) and not (
        np.allclose(scale, abs(scale[0])) and np.allclose(offset, offset[0])
    )


def _with_output_scaling(layer: Layer, scale: Array, offset: Array) -> list[Layer]:
    if layer.activation.name != "identity":
        return [layer, Layer(np.diag(scale), offset, Activation("identity"))]
    folded = replace(layer, weights=layer.weights * scale, bias=layer.bias * scale + offset, steps=None)
    if layer.sum_range is not None:
        ends = np.outer(layer.sum_range, scale) + offset
        folded = replace(folded, sum_range=(ends.min(), ends.max()))
    return [folded]


def _rescaled(layer: Layer, input_step: float) -> Layer:
    steps = None if layer.steps is None else layer.steps.astype(np.float64) * input_step
    return replace(layer, weights=layer.weights.astype(np.float64) * input_step, steps=steps)


def _fixed_layer(layer: Layer, signal: Signal, following: Layer | None, form: NumberFormat) -> DenseStage:
    spans = signal.usual[1] - signal.usual[0]
    if layer.steps is None:
        steps = weight_steps(layer.weights, spans, form)
    else:
        steps, form = np.maximum(layer.steps, layer.steps.max() / GAIN_SPREAD) / form.spacing, form.to_its_ends()
    weights = rounded(layer.weights, steps, form) * steps
    reach, slack = _reach(layer, weights, signal, HIDDEN_SLACK if following else SCORE_SLACK * 16 // form.bits)
    levels = _levels(layer, following, slack, form)

    largest = float(largest_sums(layer.weights, layer.bias, signal.limits).max())
    # Sums of one-bit inputs that fit 16 bits can be added two at a time.
    in_pairs = signal.limits == (0, 1) and rounding_noise(layer.weights, largest / INT16_MAX, spans) <= form.tolerance
    limit = INT16_MAX if in_pairs and form.bits == 16 else SUM_LIMIT
    finest = finest_level(layer.activation, reach, levels)
    steps = np.maximum(steps, finest / 2**MAX_SHIFT)
    while True:
        steps = np.maximum(steps, largest / limit) if form.bits == 16 else steps
        if form.bits == 16 and limit == SUM_LIMIT:
            # The weights can spare a bit, so that a plain shift fills the outputs' range, and layers share tables.
            steps = finest * 2.0 ** np.ceil(np.log2(steps / finest) - 1e-9)
        fixed = _with_steps(layer, steps, signal, reach, levels, form)
        excess = largest_sums(fixed.weights, fixed.bias, signal.limits) / limit
        if excess.max() <= 1:
            result = replace(fixed, bias=fixed.bias.astype(np.int32))
            assert largest_sum(result) <= SUM_LIMIT
            return result
        growth = np.where(excess > 1, excess * 1.001, 1) if np.ptp(steps) else excess.max() * 1.001
        steps = np.maximum(steps * growth, (steps * growth).max() / GAIN_SPREAD)


def _with_steps(
    layer: Layer, steps: Array, signal: Signal, reach: float, levels: int, form: NumberFormat
) -> DenseStage:
    """The bias is left in floats, since it may not fit yet."""
    weights = rounded(layer.weights, steps, form)
    bias = (layer.bias + signal.mean @ (layer.weights - weights * steps)) / steps
    gains, gain_shift, unit = None, 0, float(steps.max())
    if np.ptp(steps) and layer.activation.kind.shape is not Shape.STEP:
        gains = np.rint(steps / unit * FULL_GAIN).astype(np.int16)
        # A sixteenth more leaves room for the rounding half, which depends on this shift.
        room = largest_sums(weights, bias, signal.limits).max() * 17 / 16 + reach / levels / steps.min() * 2
        gain_shift = max(0, int(room).bit_length() - GAINED_SUM_BITS)
        unit *= 2**gain_shift / FULL_GAIN
        steps = unit * gains.astype(np.float64) / 2**gain_shift
    rule = output_rule(layer.activation, unit, reach, levels, form)
    if layer.activation.kind.shape is Shape.STEP:
        bias = np.floor(bias) + rule.offset
    else:
        bias = np.rint(bias + rule.offset * unit / steps + 2**gain_shift // 2)
    return DenseStage(
        weights=weights.astype(np.int16),
        bias=bias,
        weight_bits=form.bits,
        input_low=signal.limits[0],
        input_high=signal.limits[1],
        gains=gains,
        gain_shift=gain_shift,
        shift=rule.shift,
        low=rule.low,
        high=rule.high,
        table=rule.table,
        fraction_bits=rule.fraction_bits,
        sum_steps=steps,
        step=rule.step,
        activation=layer.activation.name,
        zero_share=layer.zero_share,
        zero_shares=layer.zeros.shares if layer.zeros else None,
        input_order=layer.zeros.order.astype(np.int32) if layer.zeros else None,
        saturates_low=rule.saturates[0],
        saturates_high=rule.saturates[1],
    )


def _reach(layer: Layer, weights: Array, signal: Signal, affordable: int) -> tuple[float, float]:
    """The largest sum that must not saturate, and how many times the largest in training that is."""
    activation, flat_below = layer.activation, layer.activation.kind.flat_below
    reach, seen = _reach_of_sums(layer, weights, signal, affordable, one_sided=False)
    if flat_below < math.inf:  # a ramp needs no range where it is flat
        upward, seen = _reach_of_sums(layer, weights, signal, affordable, one_sided=True)
        reach = max(upward, min(reach, flat_below))
    return reach, 1 if activation.flat_beyond < math.inf else reach / seen


def _reach_of_sums(
    layer: Layer, weights: Array, signal: Signal, affordable: int, one_sided: bool
) -> tuple[float, float]:
    """The size of sums to cover, and the largest in training. If `one_sided`, negative ones do not count."""

    def size(lowest: float, highest: float) -> float:
        return max(highest, 0) if one_sided else max(-lowest, highest)

    bias = layer.bias + signal.mean @ (layer.weights - weights)

    def worst_within(bounds: Bounds) -> float:
        lowest, highest = sum_bounds(weights, bias, *bounds)
        return size(lowest.min(), highest.max()) * ROUNDING_ROOM

    worst = worst_within(signal.usual)
    seen = (size(*layer.sum_range) if layer.sum_range else 0) or worst / UNSEEN_SHARE or 1.0
    reach = max(seen * HEADROOM, worst if worst <= seen * affordable else 0)
    if signal.far:
        reach = max(reach, min(worst_within(signal.far), seen * FAR_SLACK))
    return reach, seen


def _levels(layer: Layer, following: Layer | None, slack: float, form: NumberFormat) -> int:
    """The largest output, one below a power of two. Outputs and the next weights share the next sums' bits."""
    if following is None:
        return INT16_MAX
    signed = bool(layer.activation(np.array([-1e6, layer.activation.kind.turns_at])).min() < 0)
    if form.bits == 16:
        room = SUM_LIMIT / heaviest_neuron(following.weights, signed, per_output=False)
        levels = max(math.sqrt(2 * room * slack), room / INT16_MAX)
    else:
        steps = following.steps / form.spacing if following.steps is not None else None
        if steps is None or not steps.all():
            steps = weight_steps(following.weights, np.ones(len(following.weights)), form)
        weights = rounded(following.weights, steps, form)
        load = largest_sums(weights, np.zeros(weights.shape[1]), (-signed, 1)).max() * 1.25 + 1
        is_ramp = layer.activation.kind.shape is Shape.CURVED and layer.activation.flat_beyond == math.inf
        enough = (RAMP_LEVELS if is_ramp else ENOUGH_LEVELS) * slack
        levels = SHORT_SUM_LIMIT / load if SHORT_SUM_LIMIT / load >= enough else SUM_LIMIT / load
    return int(2 ** min(max(math.floor(math.log2(levels)), 4), 15) - 1)
