import json

import numpy as np
import pytest
from PIL import Image

from support.pictures import drawn


def test_the_host_and_the_board_give_the_same_answers(digits_folder, tmp_path, mlptool_in):
    files = [tmp_path / f"{digit}.png" for digit in (0, 3)]
    for file in files:
        drawn(int(file.stem)).save(file)
    mlptool_in(digits_folder, "flash")
    host, board = (
        json.loads(mlptool_in(digits_folder, "recall", *files, "--json", *where).stdout)["results"]
        for where in ([], ["--on-board"])
    )
    assert [(result["file"], result["label"]) for result in host] == [(str(files[0]), 0), (str(files[1]), 3)]
    assert sum(host[0]["probabilities"].values()) == pytest.approx(1)
    assert all(result.pop("microseconds") > 0 for result in board)
    assert board == host


def test_it_shows_what_the_network_saw_and_every_class(digits_folder, tmp_path, mlptool_in):
    drawn(0).save(tmp_path / "a.png")
    lines = mlptool_in(digits_folder, "recall", tmp_path / "a.png").output.splitlines()
    assert "a.png: 0 (" in lines[0]
    assert sum("%" in line for line in lines[1:]) == 10
    middle = [line for line in lines if line.startswith("|")][4].split("|")[1]
    assert len(middle.split()) == 2  # the two sides of the ring


def test_a_blank_image_fails_but_the_others_are_answered(digits_folder, tmp_path, mlptool_in):
    Image.new("L", (50, 50), 230).save(tmp_path / "a.png")
    drawn(0).save(tmp_path / "b.png")
    result = mlptool_in(digits_folder, "recall", tmp_path / "a.png", tmp_path / "b.png", "--json", status=1)
    assert "a.png: the image is blank" in result.stderr
    assert [entry["label"] for entry in json.loads(result.stdout)["results"]] == [None, 0]


def test_each_row_of_a_table_is_answered(tmp_path, mlptool_in):
    x = np.random.default_rng(0).normal(size=(200, 2))
    np.savetxt(tmp_path / "d.csv", np.c_[x, x @ [30, -20]], delimiter=",", header="a,b,height")
    (tmp_path / "new.csv").write_text("b;a\n1;0\n\n0;1\n")
    mlptool_in(tmp_path, "train", "d.csv", "--epochs", 200)
    results = json.loads(mlptool_in(tmp_path, "recall", "new.csv", "--json").stdout)["results"]
    assert [result["row"] for result in results] == [2, 4]
    assert [result["values"]["height"] for result in results] == pytest.approx([-20, 30], abs=3)
    assert len(mlptool_in(tmp_path, "recall", "new.csv").output.strip().splitlines()) == 4
    drawn(0).save(tmp_path / "a.png")
    assert "not trained on images" in mlptool_in(tmp_path, "recall", "a.png", status=1).output


def test_windows_of_a_recording_are_answered(tmp_path, mlptool_in):
    rng = np.random.default_rng(0)
    (tmp_path / "moves").mkdir()
    for name, level in (("low", 0), ("high", 9)):
        np.savetxt(tmp_path / "moves" / f"{name}.csv", rng.normal(level, 1, (200, 2)), delimiter=",")
    np.savetxt(tmp_path / "new.csv", rng.normal(9, 1, (12, 2)), delimiter=",")
    mlptool_in(tmp_path, "train", "moves", "--window", 8, "--epochs", 50)
    results = json.loads(mlptool_in(tmp_path, "recall", "new.csv", "--json").stdout)["results"]
    assert [(result["row"], result["label"]) for result in results] == [(1, "high"), (3, "high"), (5, "high")]
