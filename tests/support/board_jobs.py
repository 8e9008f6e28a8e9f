"""Running commands in a folder, and small exports to run them on."""

import json
import os
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from mlptool.cli.main import main
from mlptool_export.quantizer import quantize
from mlptool_trainer.activations import Activation
from mlptool_trainer.model import Layer, Model


@contextmanager
def inside(folder):
    home = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(home)


def invoke(folder, *arguments):
    with inside(folder):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def succeed(folder, *arguments):
    result = invoke(folder, *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(folder, *arguments):
    """The one line of a command that fails."""
    result = invoke(folder, *arguments)
    assert result.exit_code == 1, result.output
    (line,) = result.stderr.splitlines()
    return line


@cache
def _trained(home):
    home.mkdir()
    succeed(home, "train", "--epochs", 20, "--hidden", 32)
    return home


def export_digits(folder, factory, *options):
    shutil.copytree(_trained(factory.getbasetemp() / "trained-digits"), folder, dirs_exist_ok=True)
    succeed(folder, "export", *options)
    return folder


INPUT_RANGES = {"bytes": (0, 255), "bits": (0, 1), "whole": (-900, 900), "real": (-3.0, 5.0)}


def random_fixed(sizes, form="q15", activation=None, inputs="bytes", labels=None, seed=0):
    """Each output's weights have a size of their own, so that Q7 and Q4 use per-output scales."""
    random = np.random.default_rng(seed)
    low, high = INPUT_RANGES[inputs]
    layers = tuple(
        Layer(
            random.normal(size=(rows, columns)) * random.uniform(0.2, 3, columns) / np.sqrt(rows),
            random.normal(size=columns) / 2,
            Activation("identity") if last else activation or Activation("relu"),
        )
        for rows, columns, last in zip(sizes, sizes[1:], np.arange(2, len(sizes) + 1) == len(sizes), strict=False)
    )
    ones, count = np.ones(sizes[0]), sizes[-1]
    labels = np.arange(count) if labels is None else np.array(labels)
    model = Model(
        layers, ones / high, 0 * ones, low * ones, high * ones, inputs != "real", labels, *np.eye(2, 1) * np.ones(count)
    )
    return quantize(model.measured_on(random.uniform(low, high, (200, sizes[0]))), form)


def random_inputs(fixed, count, seed=0):
    """The type's extremes, the first neuron's worst cases, then samples in the usual range with half of them zero."""
    random = np.random.default_rng(seed)
    limits, model = np.iinfo(fixed.input_dtype), fixed.model
    rising = fixed.layers[0].weights[:, 0] > 0
    worst = [np.where(high, limits.max, limits.min) for high in (rising, ~rising, rising | True, rising & False)]
    raw = random.uniform(model.input_low, model.input_high, (count, model.sizes[0]))
    return np.vstack([*worst, fixed.encode(raw) * (random.random(raw.shape) < 0.5)]).astype(fixed.input_dtype)
