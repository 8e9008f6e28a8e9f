"""Running commands in a folder, and small exports to run them on."""

import json
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from mlptool.cli.main import main
from mlptool_export.emit.folder import load_export
from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.model.task import Classification
from support.random_models import random_model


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


def random_fixed(sizes, form="q15", activation="relu", inputs="pixels", labels=None, seed=0):
    model, _ = random_model(sizes, inputs, activation, seed=seed)
    return quantize(replace(model, task=Classification(np.array(labels))) if labels else model, form)


def random_inputs(fixed, count, seed=0):
    """The type's extremes, the first neuron's worst cases, then samples in the usual range with half of them zero."""
    random = np.random.default_rng(seed)
    limits, model = np.iinfo(fixed.input_dtype), fixed.model
    rising = fixed.layers[0].weights[:, 0] > 0
    worst = [np.where(high, limits.max, limits.min) for high in (rising, ~rising, rising | True, rising & False)]
    raw = random.uniform(model.input_low, model.input_high, (count, model.sizes[0]))
    return np.vstack([*worst, fixed.encode(raw) * (random.random(raw.shape) < 0.5)]).astype(fixed.input_dtype)


def model_hash(folder):
    """Of the export in the folder's build/, as a refusal of a board with another model names it."""
    return f"{load_export(folder / 'build').fixed.fingerprint:08X}"
