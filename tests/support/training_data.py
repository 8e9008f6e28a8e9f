"""Small data sets and a way to run commands, for the tests of training and import."""

import json
from functools import cache

from click.testing import CliRunner

from mlptool.cli.main import main
from mlptool_trainer.data.dataset import BUNDLED_DIGITS
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.data.split import split


@cache
def digits():
    """The bundled digits as (training, held-out) data sets."""
    return split(read_training_data(BUNDLED_DIGITS)[0], 0.2, 0)


def score(model, data):
    return model.accuracy(model.outputs(data.x), data.y)


def facts(*words):
    result = CliRunner().invoke(main, [*map(str, words), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) | {"said": result.stderr}


def refusal(*words, status=1):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert status == 2 or result.stderr.count("\n") == 1
    return result.stderr
