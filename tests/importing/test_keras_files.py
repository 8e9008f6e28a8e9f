import io
import json
import random
import zipfile

import h5py
import numpy as np
import pytest

from mlptool_trainer.model.limits import MAX_WEIGHTS
from support.foreign_models import damaged, foreign_files, imported, refused, survives

H5, KERAS = foreign_files()["keras3/sine.h5"], foreign_files()["keras3/sine.keras"]


def edited_h5(edit):
    with h5py.File(content := io.BytesIO(H5), "r+") as file:
        edit(file)
    return content.getvalue()


def with_members(changes):
    with zipfile.ZipFile(io.BytesIO(KERAS)) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name) or old.read(name))
    return content.getvalue()


def with_last_layer(change):
    model = json.loads(zipfile.ZipFile(io.BytesIO(KERAS)).read("config.json"))
    change(model["config"]["layers"][-1])
    return with_members({"config.json": json.dumps(model)})


def replace_a_kernel(make):
    def edit(file):
        group = next(group for group in file["model_weights"].values() if len(group.attrs["weight_names"]))
        del group[name := group.attrs["weight_names"][0]]
        make(group, name)

    return edited_h5(edit)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda layer: layer.update(class_name="Lambda"), "Lambda"),
        (lambda layer: layer.update(class_name="Attention"), "Attention"),
        (lambda layer: layer.update(module="my_layers"), "Dense"),
        (lambda layer: layer.update(registered_name="Custom>Dense"), "Dense"),
        (lambda layer: layer["config"].update(activation="mish"), "mish"),
        (lambda layer: layer["config"].update(activation={"class_name": "__lambda__", "config": {}}), "lambda"),
        (
            lambda layer: layer["config"].update(
                activation={"module": "mine", "class_name": "function", "config": "relu"}
            ),
            "relu",
        ),
        (lambda layer: layer["config"].update(dtype="int8_from_float32"), "Dense"),
    ],
)
def test_code_and_unknown_layers_are_refused_by_name(tmp_path, change, words):
    assert words in refused(tmp_path / "net.keras", with_last_layer(change))


def test_the_content_decides_and_not_the_name(tmp_path):
    """Before version 2.13, Keras wrote HDF5 under the name .keras too."""
    assert imported(tmp_path / "net.keras", H5).is_same_as(imported(tmp_path / "net.hdf5", KERAS))


def test_the_backslashes_of_a_file_from_windows(tmp_path):
    with h5py.File(weights := io.BytesIO(zipfile.ZipFile(io.BytesIO(KERAS)).read("model.weights.h5")), "r+") as file:
        for name in list(file["layers"]):
            file.move(f"layers/{name}", f"layers\\{name}")
    changed = with_members({"model.weights.h5": weights.getvalue()})
    assert imported(tmp_path / "a.keras", changed).is_same_as(imported(tmp_path / "b.keras", KERAS))


def test_the_loss_hints_at_the_task(tmp_path):
    def task_with(loss):
        with h5py.File(content := io.BytesIO(foreign_files()["keras2/norms.h5"]), "r+") as file:
            file.attrs["training_config"] = json.dumps({"loss": loss})
        return imported(tmp_path / "net.h5", content.getvalue()).task.name

    assert task_with({"class_name": "MeanSquaredError"}) == "regression"
    assert task_with("sparse_categorical_crossentropy") == "classification"


def test_weights_alone_are_refused(tmp_path):
    assert "model.save" in refused(tmp_path / "net.h5", edited_h5(lambda file: file.attrs.pop("model_config")))


def test_a_huge_claim_is_refused_before_it_is_read(tmp_path):
    content = replace_a_kernel(lambda group, name: group.create_dataset(name, (10**6, 10**6), "f4", chunks=(8, 8)))
    assert f"{MAX_WEIGHTS:,}" in refused(tmp_path / "net.h5", content)


def test_no_other_file_is_read(tmp_path):
    np.ones(16, "f4").tofile(raw := tmp_path / "other.bin")
    outside = replace_a_kernel(lambda group, name: group.create_dataset(name, (1, 16), "f4", external=[(raw, 0, 64)]))
    assert "net.h5" in refused(tmp_path / "net.h5", outside)
    with h5py.File(other := tmp_path / "other.h5", "w") as file:
        file["kernel"] = np.ones((1, 16), "f4")
    linked = replace_a_kernel(lambda group, name: group.__setitem__(name, h5py.ExternalLink(other, "kernel")))
    assert "net.h5" in refused(tmp_path / "net.h5", linked)


@pytest.mark.parametrize("content", [H5, KERAS], ids=["h5", "keras"])
def test_a_cut_file_is_refused(tmp_path, content):
    for length in range(0, len(content), 997):
        assert str(tmp_path / "net") in refused(tmp_path / "net", content[:length])


def test_a_damaged_description_gives_one_line(tmp_path):
    source, description = random.Random(0), zipfile.ZipFile(io.BytesIO(KERAS)).read("config.json")
    survives(tmp_path / "net.keras", with_members({"config.json": damaged(description, source)}))
    for _ in range(100):
        model = part = json.loads(description)
        while isinstance(part, dict | list) and part and (part is model or source.random() < 0.85):
            owner, key = part, source.choice(list(part) if isinstance(part, dict) else range(len(part)))
            part = owner[key]
        owner[key] = source.choice([None, -1, 1e99, "x\n", [], {}, [[1, 2], 3]])
        survives(tmp_path / "net.keras", with_members({"config.json": json.dumps(model)}))
