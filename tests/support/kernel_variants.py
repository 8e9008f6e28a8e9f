"""Every variant of every kernel, listed from the cores' own tables, and models that force one."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from unittest.mock import patch

import numpy as np

import mlptool
from mlptool_export.cores import CORES
from mlptool_export.cores.kernel import Kernel, LayerJob
from mlptool_export.program.dense import INT16_MAX, SHORT_SUM_LIMIT, SUM_LIMIT, DenseStage, largest_sums
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import INT16_RANGE
from support.random_models import random_model

# The type, the range, and whether values beyond the range can arrive.
INPUTS = {
    "bits": ("u1", (0, 1), True),
    "bytes": ("u1", (0, 255), False),
    "word bits": ("i2", (0, 1), False),
    "unsigned": ("i2", (0, 4095), False),
    "signed": ("i2", (-4096, 4095), False),
    "clamped": ("i2", (-4096, 4095), True),
}
SUMS = {"16-bit": INT16_MAX, "short": SHORT_SUM_LIMIT, "long": SUM_LIMIT}
# Of the outputs, for some kinds of input. Some kernels finish with any, and some only with those of whole bits.
BOUNDS = {
    "bytes": {"low": 0, "high": 16383},
    "unsigned": {"low": 0, "high": 5000},
    "clamped": {"low": -9000, "high": 7000},
}
# Inputs: enough to fill a list, odd and even. Outputs: one or two full tiles, and a narrower one or none.
SHAPES = list(product((75, 13, 70, 34), ((2, 3), (1, 1), (2, 0), (1, 2), (0, 3), (1, 7), (1, 6))))


@dataclass(frozen=True)
class Variant:
    title: str
    kernel: Kernel
    fixed: FixedModel


@cache
def variants(core_name):
    """One model for each way in which a kernel of the core can be built."""
    found = {}
    for kernel, bits, kind, sums in product(CORES[core_name].kernels, (16, 8, 4), INPUTS, SUMS):
        if sums == "16-bit" and kernel.outputs_per_sum == 1:
            continue
        bounds = BOUNDS.get(kind, {})
        for turn in range(len(found), len(found) + 4):  # the next shape, if this one's list is too long
            inputs, (tiles, more) = SHAPES[turn * 9 % len(SHAPES)]
            job = LayerJob(random_layer(inputs, 1, bits, kind, sums), is_first=True, in_place=False, room=0)
            outputs = (tiles * kernel.tile_width(job) + more) * kernel.outputs_per_sum
            layer = replace(random_layer(inputs, outputs, bits, kind, sums), **bounds)
            if kernel.can_finish and kind == "word bits":  # which no kernel finishes
                layer = replace(
                    layer, gains=np.ones(outputs, np.int16), gain_shift=SUMS[sums].bit_length() - 15, shift=0
                )
            job = replace(job, layer=layer)
            if kernel.supports(job) and (kernel.finishes(job) or not kernel.can_finish or kind != "bits"):
                short = kernel.in_assembly and kernel.has_short_sums(job)
                title = (
                    f"{kernel.method.name}, {kernel.head}, {bits} bits, {kind} inputs, {sums} sums, {inputs}-{outputs}"
                )
                found[kernel, bits, kind, short] = Variant(title, kernel, model_of(job.layer))
                break
    return list(found.values())


@cache
def random_layer(inputs, outputs, bits, kind, sums):
    """Its sums come as near to their limit as weights of that width can take them."""
    random = np.random.default_rng([inputs, outputs, bits])
    dtype, (low, high), clamps = INPUTS[kind]
    limit, unit, most = SUMS[sums], 16 if bits == 4 else 1, 1 << bits - 1
    least = -most + (sums == "short")  # with the lowest Q7 weight, the Cortex-M4 does without short sums
    weights = random.integers(least, most, (inputs, outputs))
    weights[:2] = [[least], [most - 1]]
    while (reach := largest_sums(weights * unit, np.zeros(outputs), (low, high))).max() > limit:
        shrunk = (weights * 0.8).astype(int)
        weights = np.where((random.random(weights.shape) < 0.3), shrunk, weights)
    bias = (limit - reach) * random.uniform(-1, 1, outputs)
    bias[0] = limit - reach[0]
    # The shift leaves as many low bits in sight as the part of a sum that depends on the inputs allows.
    shift = max(int(reach.max()).bit_length(), limit.bit_length() - 7, 15) - 15
    bias[1:] = np.clip(bias[1:], -(1 << shift + 13), 1 << shift + 13)
    zeros = 0.8 * (np.arange(inputs) >= inputs // 2)  # the first half makes a head
    return DenseStage(
        weights=(weights * unit).astype(np.int16),
        bias=bias.astype(np.int32),
        weight_bits=bits,
        input_low=low,
        input_high=high,
        gains=None,
        gain_shift=0,
        shift=shift,
        low=INT16_RANGE[0],
        high=INT16_RANGE[1],
        table=None,
        fraction_bits=0,
        sum_steps=np.ones(outputs),
        step=1.0,
        activation="identity",
        zero_share=float(zeros.mean()),
        zero_shares=np.column_stack([zeros, zeros]),
        byte_inputs=dtype == "u1",
        clamps_inputs=clamps,
    )


def model_of(layer):
    """Where the layer neither clamps nor takes the whole input type, only inputs in its range may be run."""
    fixed = mlptool.quantize(random_model([layer.inputs, layer.outputs])[0])
    dtype = np.dtype("u1" if layer.byte_inputs else "i2")
    ones = np.ones(layer.inputs, "f4")
    with patch.object(FixedModel, "__post_init__"):  # it stands for a layer in the middle of a model
        return replace(fixed, stages=(layer,), encoding=Encoding(dtype, *layer.input_range, 0 * ones, ones))


def inputs_for(layer):
    """The ends of the range, each way the worst case of two sums, and inputs with few, many and only zeros."""
    random, dtype = np.random.default_rng(0), np.dtype("u1" if layer.byte_inputs else "i2")
    low, high = layer.input_range
    signs = layer.weights.T[[0, -1]] > 0
    scattered = random.integers(low, high + 1, (4, layer.inputs))
    scattered *= random.random(scattered.shape) < [[1], [0.8], [0.2], [0]]
    rows = [np.full((2, layer.inputs), [[low], [high]]), np.where(signs, high, low), np.where(signs, low, high)]
    if layer.clamps_inputs:
        rows.append(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, (1, layer.inputs)))
    return np.vstack([*rows, scattered]).astype(dtype)


@contextmanager
def only(core_name, kernel):
    """The planner has no other kernel to choose, and room only for the shortest lists."""
    one_kernel = patch.dict(CORES, {core_name: replace(CORES[core_name], kernels=(kernel,))})
    with one_kernel, patch("mlptool_export.cores.plan._room", return_value=(0, True)):
        yield
