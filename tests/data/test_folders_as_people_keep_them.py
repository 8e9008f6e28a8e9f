import json
import struct

import cbor2
import numpy as np
import openpyxl
import pytest
import soundfile
from PIL import Image

import mlptool
from mlptool_trainer.data.folders import labels_in_names
from mlptool_trainer.data.images.image_files import read_grey
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("lift.1 lift.2 turn.1 turn.2", "lift lift turn turn"),
        ("lift_12 lift_3 up_down_1 up_down_9", "lift lift up_down up_down"),
        ("lift1 lift2 turn1 turn2", "lift lift turn turn"),
        ("7_anna_3 7_anna_4 7_bo_3 8_anna_3 8_bo_1", "7 7 7 8 8"),
        ("7_1 7_2 10+_1 10+_2", "7 7 10+ 10+"),
        ("001-lift 002-turn 003-lift 004-turn", "lift turn lift turn"),
        ("a.3r7u.ingestion-5c a.9k2b.ingestion-6d b.1x.ingestion-5c b.2y.ingestion-5c", "a a b b"),
        (
            "lift_2027-01-04_10-15 lift_2027-01-05_09-00 turn_2027-01-04_10-20 turn_2027-01-06_11-00",
            "lift lift turn turn",
        ),
        # Each of these is a class.
        ("walk_fast walk_slow run_fast run_slow", None),
        ("gesture_1 gesture_2 gesture_3", None),
        ("ball_7 ball_14 inner_7 inner_14", None),
        ("speed_0.5 speed_0.7 speed_1.0 speed_1.5", None),
        ("1 2 A1 A2 B1 B2 10+", None),
    ],
)
def test_labels_in_the_names_of_files(names, labels):
    assert labels_in_names(names.split()) == (labels or names).split()


def test_a_models_labels_are_found_in_the_names_of_single_files():
    assert labels_in_names(["up_down_7", "up.3", "09_up", "left_2"], {"up", "up_down"}) == [
        "up_down",
        "up",
        "up",
        "left",
    ]


def test_notes_beside_the_tables_are_named_and_left_out(tmp_path):
    for take in range(3):
        np.savetxt(tmp_path / f"gesture_{take}.csv", RNG.normal(size=(9, 2)), delimiter=",")
    (tmp_path / "how.txt").write_text("Recorded on 4 January at 100 Hz.\n\n1. Lift the box.\n2. Turn it.\n")
    data = mlptool.read(tmp_path)
    assert len(set(data.y)) == 3 and any("how.txt" in note for note in data.notes)


def saved(path, **payload):
    path.parent.mkdir(exist_ok=True)
    content = {"signature": "0", "payload": payload}
    path.write_bytes(cbor2.dumps(content) if path.suffix == ".cbor" else json.dumps(content).encode())


def recording(path):
    values = RNG.normal(size=(8, 2)).round(2)
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".csv":
        path.write_text("timestamp,p,q\n" + "".join(f"{16 * n},{p},{q}\n" for n, (p, q) in enumerate(values)))
    else:
        sensors = [{"name": name, "units": "g"} for name in "pq"]
        saved(path, sensors=sensors, interval_ms=16, values=values.tolist())
    return values.ravel()


@pytest.mark.parametrize("suffix", [".json", ".cbor", ".csv"])
def test_an_export_of_edge_impulse(tmp_path, suffix):
    names = [f"{label}.{code}.ingestion-7f{suffix}" for label in ("lift", "turn") for code in ("3r7u", "4ac6")]
    x = [recording(tmp_path / "training" / name) for name in names]
    (tmp_path / "README.txt").write_text("Exported.")
    assert mlptool.read(tmp_path, window=8).y.tolist() == ["lift", "lift", "turn", "turn"]

    for name in "turn.5b", "testing.6c", "other.7d":
        recording(tmp_path / "testing" / f"{name}{suffix}")
    relabelled = [{"path": names[0], "label": {"type": "label", "label": "turn"}}]
    (tmp_path / "training" / "info.labels").write_text(json.dumps({"version": 1, "files": relabelled}))
    data, test = read_training_data(tmp_path, ReadOptions(window=8))
    assert np.array_equal(data.x, x)
    assert (data.y.tolist(), test.y.tolist()) == (["turn", "lift", "turn", "turn"], ["turn"])
    assert data.sample_format.columns == ("p", "q")
    assert data.sample_format.rate == 62.5
    assert any("other" in note for note in test.notes)


@pytest.mark.parametrize("suffix", [".json", ".cbor"])
def test_edge_impulses_microphone_is_sound_beside_its_wav_files(tmp_path, suffix):
    sounds = RNG.integers(-9000, 9000, (4, 4000)).astype(np.int16)
    for name, sound in zip(("no.1", "no.2", "yes.1"), sounds, strict=False):
        microphone = [{"name": "audio", "units": "wav"}]
        saved(tmp_path / f"{name}{suffix}", sensors=microphone, interval_ms=0.125, values=sound.tolist())
    soundfile.write(tmp_path / "yes.2.wav", sounds[3], 8000)
    data = mlptool.read(tmp_path)
    assert np.array_equal(data.x, sounds) and data.y.tolist() == ["no", "no", "yes", "yes"]
    assert data.sample_format.is_sound and data.sample_format.rate == 8000


@pytest.mark.parametrize(("sensor", "interval"), [("audio", 0.125), ("accX", 10)])
def test_edge_impulses_spans_label_the_readings(tmp_path, sensor, interval):
    values = RNG.integers(-9000, 9000, 300)
    saved(tmp_path / "a.json", sensors=[{"name": sensor}], interval_ms=interval, values=values.tolist())
    spans = [{"startIndex": 100 * n, "endIndex": 100 * n + 99, "label": label} for n, label in enumerate("xyx")]
    listing = [{"path": "a.json", "label": {"type": "multi-label", "labels": spans}}]
    (tmp_path / "info.labels").write_text(json.dumps({"version": 1, "files": listing}))
    data = mlptool.read(tmp_path, window=100)
    assert np.array_equal(data.x.ravel(), values) and data.y.tolist() == ["x", "y", "x"]


@pytest.mark.parametrize("text", ['{"payload": {"sensors": [{"name": "p"}], "values": [[1, 2]]}}', '{"payload": {"se'])
def test_damaged_json_is_named(tmp_path, text):
    (tmp_path / "lift.json").write_text(text)
    with pytest.raises(mlptool.MlptoolError, match=r"lift\.json"):
        mlptool.read(tmp_path / "lift.json")


def workbook(path, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_as_its_text_would(tmp_path):
    x = RNG.normal(size=(12, 2)).round(3)
    rows = [
        ["Harvest"],
        [],
        ["p", "q", "kind"],
        *([*row, "a, b" if n % 2 else "c"] for n, row in enumerate(x.tolist())),
    ]
    data = mlptool.read(workbook(tmp_path / "a.xlsx", {"About": [["Made up"]], "Data": rows}))
    assert np.array_equal(data.x, x)
    assert data.y.tolist() == ["c", "a, b"] * 6

    per_class = workbook(tmp_path / "b.xlsx", {"lift": x[:6].tolist(), "turn": x[6:].tolist()})
    assert mlptool.read(per_class).y.tolist() == ["lift"] * 6 + ["turn"] * 6
    rows[5][1] = "#DIV/0!"
    with pytest.raises(mlptool.MlptoolError, match="row 6, column 'q'"):
        mlptool.read(workbook(tmp_path / "c.xlsx", {"Data": rows}))
    (tmp_path / "d.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:900])
    with pytest.raises(mlptool.MlptoolError, match=r"d\.xlsx"):
        mlptool.read(tmp_path / "d.xlsx")


def test_one_bad_picture_does_not_stop_a_folder_but_a_lost_class_does(tmp_path):
    for name in "a_1", "a_2", "b_1", "b_2":
        Image.fromarray(RNG.integers(0, 256, (8, 8), np.uint8)).save(tmp_path / f"{name}.png")
    (tmp_path / "a_3.png").write_bytes(b"\x89PNG cut")
    data = mlptool.read(tmp_path)
    assert data.y.tolist() == ["a", "a", "b", "b"]
    assert any("a_3.png" in note for note in data.notes)
    (tmp_path / "c_1.png").write_bytes(b"")
    with pytest.raises(mlptool.MlptoolError, match=r"\.png"):
        mlptool.read(tmp_path)


def test_a_bmp_with_unusual_bit_fields(tmp_path):
    grey = RNG.integers(0, 256, (3, 5)).astype("<u4")
    header = struct.pack("<2sI4xIIiiHHI20x3I", b"BM", 126, 66, 40, 5, 3, 1, 32, 3, 0xFF000000, 0xFF0, 0xFF0000)
    (tmp_path / "odd.bmp").write_bytes(header + (grey << 24 | grey << 4 | grey << 16)[::-1].tobytes())
    assert np.allclose(read_grey(tmp_path / "odd.bmp", "odd") * 255, grey)
