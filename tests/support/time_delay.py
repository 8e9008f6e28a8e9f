"""Time-delay models with random weights, and signals for them."""

from dataclasses import replace

import numpy as np

from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.features.composition import FeatureStage, SlidingStage
from mlptool_trainer.features.front_end import FrontEnd, encoding_for
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.layer import Layer
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Classification
from mlptool_trainer.model.time_delay import TimeDelay


def untrained(kind):
    """A model of "sound" or "motion" in the form that training gives, and windows for it. "gaps" is a sound of which
    some readings lie in no frame."""
    random = np.random.default_rng(0)
    if kind in ("sound", "gaps"):
        window, hop = (1500, 32) if kind == "sound" else (1900, 83)
        form, channels, pooling = SampleFormat(window=window, step=4 * hop, rate=8000), 1, ("max",)
        frames = SlidingStage(SpectrumStage.of(64, 1, 8, "mel"), form.window, 1, hop)
    else:
        form, channels, pooling = SampleFormat(window=64, step=8), 3, ("mean", "max")
        frames = SlidingStage(AverageStage.over(2, 3), form.window, 3, 2)
    loudness = np.repeat(random.lognormal(6, 1, (60, 4)), form.window * channels // 4, axis=1)
    x = random.normal(0, loudness).round().clip(-32768, 32767)
    encoding, width = encoding_for(x.reshape(len(x), -1, channels)), frames.per_frame.outputs
    standardise = StandardiseStage.fitted(frames.run(encoding.encode(x)).reshape(-1, width))
    stage = FeatureStage((frames,), SlidingStage(standardise, frames.frames, width, 1))
    low, high = np.full(channels, x.min()), np.full(channels, x.max())
    front_end = FrontEnd(encoding, stage, low, high, ("time-delay",), "time-delay layers")

    def layer(inputs, outputs, activation="relu", size=1.5):
        weights = random.normal(0, size / np.sqrt(inputs), (inputs, outputs))
        return Layer(weights, random.normal(0, 0.2, outputs), Activation(activation))

    layers = layer(4 * width, 12, size=0.01), layer(4 * 12, 16), layer(3 * 16, 10)
    time_delay, features = TimeDelay(width, layers, (2, 2, 1), pooling), front_end.run(x)
    seen = zip(layers, time_delay.layer_by_layer(features), strict=True)
    layers = tuple(each.measured_on(inputs.reshape(-1, each.inputs), sums, False) for each, (inputs, sums) in seen)
    pooled = time_delay.run(features)
    last = layer(pooled.shape[1], 3, "identity")
    model = Model(
        layers=(replace(last, bias=-pooled.mean(axis=0) @ last.weights),),
        task=Classification(np.array(["background", "lights on", "off"])),
        input_scale=np.ones(last.inputs),
        input_offset=np.zeros(last.inputs),
        input_low=np.zeros(last.inputs),
        input_high=pooled.max(axis=0),
        output_scale=np.ones(3),
        output_offset=np.zeros(3),
        front_end=front_end,
        time_delay=replace(time_delay, layers=layers, means=tuple(pooled.mean(axis=0).tolist())),
        sample_format=form,
    )
    return model.measured_on(x), x


def listening(kind, rule):
    """The integer model with this rule for events, and encoded readings in which it finds some."""
    model, x = untrained(kind)
    fixed = quantize(replace(model, events=rule))
    return fixed, fixed.encode(x[:30]).reshape(-1, fixed.stream.channels)
