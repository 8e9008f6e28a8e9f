"""Each command's function."""

import json
import tracemalloc
from dataclasses import asdict
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from click.testing import CliRunner

import mlptool
from mlptool.cli.main import COMMANDS, OUT_OF_MEMORY, main
from mlptool_trainer.model.task import Classification
from support.board_jobs import succeed
from support.random_models import random_model


def as_json(value):
    plain = {Path: str, mlptool.workflows.recall.Entries: list}
    return json.loads(
        json.dumps(value, default=lambda v: next((f for kind, f in plain.items() if isinstance(v, kind)), asdict)(v))
    )


def test_every_command_has_a_function():
    names = {"train": "train_file", "import": "import_file", "export": "export_file"}
    assert all(callable(getattr(mlptool, names.get(command, command))) for command in COMMANDS)


@pytest.mark.usefixtures("sides")
def test_a_result_has_the_commands_json_keys_as_attributes_and_prints_nothing(capsys):
    steps = {
        "train old.csv --epochs 9 --hidden 4": lambda: mlptool.train_file("old.csv", epochs=9, hidden=4),
        "export --q7 --allow-drop 50": lambda: mlptool.export_file(format="q7", allow_drop=50),
        "flash --board virtual-m4": lambda: mlptool.flash("build", board="virtual-m4"),
        "test": lambda: mlptool.test("build"),
        "bench --board uno": lambda: mlptool.bench("build", board="uno"),
        "recall one.csv new.csv": lambda: mlptool.recall("one.csv", "new.csv"),
        "report": mlptool.report,
        "boards": mlptool.boards,
    }
    for words, function in steps.items():
        printed, result = succeed(Path(), *words.split()), function()
        printed.pop("seconds", None)
        assert printed == {key: as_json(getattr(result, key)) for key in printed}
    assert capsys.readouterr() == ("", "")


@pytest.mark.usefixtures("sides")
def test_read_takes_the_commands_options():
    data = mlptool.read("old.csv", label="v", ignore=["label"])
    assert data.x.shape == data.y.shape == (120, 1)
    assert mlptool.read(size=(6, 4)).x.shape == (1797, 24)
    for options, words in [({"windwo": 3}, "windwo"), ({"window": 0}, "window"), ({"task": "x"}, "task")]:
        with pytest.raises(mlptool.MlptoolError, match=words):
            mlptool.read("old.csv", **options)


def test_the_pad_is_served_until_it_is_closed():
    mlptool.train_file(epochs=2)
    mlptool.export_file()
    with mlptool.draw(listen=0) as page, urlopen(page.url + "state") as reply:
        assert json.load(reply)["labels"] == list("0123456789")
    with pytest.raises(OSError, match="refused"):
        urlopen(page.url)


def test_recalled_answers_read_like_a_list():
    model, x = random_model([3, 4], "real")
    model.save("model.npz")
    np.savetxt("a.csv", x[:5], delimiter=",")
    np.savetxt("b.csv", x[5:8], delimiter=",")
    results = mlptool.recall("a.csv", "b.csv").results
    assert [entry["label"] for entry in results] == model.predict(x[:8]).tolist()
    assert results[:] == list(results) and (results[-1]["file"], results[5]["row"]) == ("b.csv", 1)


@pytest.mark.parametrize("words", [[], ["--json"]], ids=str)
@pytest.mark.slow
def test_recall_takes_no_more_memory_for_more_answers(words, monkeypatch):
    model, x = random_model([2, 200], "real")
    assert isinstance(model.task, Classification)
    model.save("model.npz")
    monkeypatch.setattr("mlptool_trainer.arrays.BLOCK_VALUES", 20_000)
    peaks = []
    for repeats in 1, 2, 12:  # the first run pays for the imports
        np.savetxt("rows.csv", np.tile(x, (repeats, 1)), "%.3f", ",")
        with Path("out").open("w") as out, monkeypatch.context() as patch:
            patch.setattr("sys.stdout", out)
            tracemalloc.start()
            main(["recall", "rows.csv", *words], standalone_mode=False)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[2] - peaks[1] < 10 * len(x) * 200  # under one byte for each further score
    assert Path("out").read_text().count("probabilities" if words else "%") == 12 * len(x)


def test_running_out_of_memory_gives_one_line(monkeypatch):
    monkeypatch.setattr("mlptool.workflows.train.train_on", lambda *_, **__: np.empty(1 << 60, np.uint8))
    result = CliRunner().invoke(main, ["train"], catch_exceptions=False)
    assert result.exit_code == 1 and result.stderr.count("\n") == 1 and OUT_OF_MEMORY in result.stderr
