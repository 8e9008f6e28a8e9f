import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageOps

from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import BUNDLED_DIGITS
from mlptool_trainer.data.images.image_files import read_grey
from mlptool_trainer.data.images.image_sets import BlankImageError, image_features
from mlptool_trainer.data.images.pixels import resize
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_samples, read_training_data
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.training import chosen_options, train_on
from support.pictures import drawn, garment, photographed, warm_spot
from support.reading import read_like

DIGITS = read_training_data(BUNDLED_DIGITS)[0]
BITS = DIGITS.x[:12].reshape(12, 8, 8) >= 8


@pytest.fixture(scope="module")
def model():
    return train_on(DIGITS, chosen_options({"epochs": 150}, None, None))


@pytest.fixture
def bitmaps(tmp_path):
    for number, bits in enumerate(BITS):
        Image.fromarray(~bits).save(tmp_path / f"img{number}.bmp")
    (tmp_path / "goals.txt").write_text(" ".join(map(str, DIGITS.y[:12])))
    return tmp_path


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def grey_of(data):
    return read_grey(io.BytesIO(data), "picture")


def features(image, model):
    return image_features(grey_of(encoded(image)), Schema.of_model(model))


def test_bitmaps_come_in_numeric_order_with_ink_as_one(bitmaps, monkeypatch):
    (bitmaps / "img3.bmp").rename(bitmaps / "IMG3.BMP")
    (bitmaps / "Thumbs.db").write_bytes(b"\0")
    (bitmaps / "._img0.bmp").write_bytes(b"\0")
    monkeypatch.chdir(bitmaps)
    dataset, _ = read_training_data(None)
    assert np.array_equal(dataset.x, BITS.reshape(12, 64))
    assert dataset.y.tolist() == DIGITS.y[:12].tolist()
    assert np.array_equal(read_like(bitmaps, dataset).x, dataset.x)


@given(bits=st.lists(st.lists(st.booleans(), min_size=36, max_size=36), min_size=2, max_size=6), dark=st.booleans())
def test_training_bitmaps_read_the_same_at_test_time(tmp_path_factory, bits, dark):
    folder = tmp_path_factory.mktemp("bitmaps")
    for number, image in enumerate(np.array(bits).reshape(-1, 6, 6)):
        Image.fromarray(image ^ dark).save(folder / f"img{number}.bmp")
    (folder / "goals.txt").write_text("\n".join(map(str, range(len(bits)))))
    dataset, _ = read_training_data(folder)
    assert np.array_equal(read_like(folder, dataset).x, dataset.x)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "img4.bmp").unlink(), r"img4\.bmp"),
        (lambda folder: (folder / "img0.bmp").unlink(), r"img0\.bmp"),
        (lambda folder: (folder / "img11.bmp").unlink(), r"\b12\b.*\b11\b"),
        (lambda folder: Image.new("1", (9, 8)).save(folder / "img5.bmp"), r"img5\.bmp.*9x8.*8x8"),
        (lambda folder: (folder / "img2.bmp").write_bytes(b"BM"), r"img2\.bmp"),
    ],
)
def test_faults_in_a_bitmap_folder_are_named(bitmaps, damage, message):
    damage(bitmaps)
    with pytest.raises(MlptoolError, match=message):
        read_training_data(bitmaps)


def test_a_folder_per_class_of_drawings_is_framed(tmp_path):
    for digit, label in enumerate(["null", "eins", "二"]):
        (tmp_path / label).mkdir()
        drawn(digit).save(tmp_path / label / "a.PNG")
        drawn(digit, size=60, at=(5, 9), pen=3, canvas=(90, 120)).save(tmp_path / label / "b.jpg")
        (tmp_path / label / "Thumbs.db").write_bytes(b"\0")
    dataset, _ = read_training_data(tmp_path, ReadOptions(size=(16, 16)))
    assert dataset.y.tolist() == ["eins", "eins", "null", "null", "二", "二"]
    assert all(np.corrcoef(dataset.x[i], dataset.x[i + 1])[0, 1] > 0.9 for i in (0, 2, 4))
    assert np.mean(dataset.x == 0) > 0.6
    assert np.array_equal(read_like(tmp_path, dataset).x, dataset.x)


def test_pictures_that_are_not_ink_are_left_alone(tmp_path):
    textures = np.random.default_rng(0).integers(0, 256, (4, 12, 12), np.uint8)
    for index, texture in enumerate(textures):
        (tmp_path / str(index // 2)).mkdir(exist_ok=True)
        Image.fromarray(texture).save(tmp_path / str(index // 2) / f"{index}.png")
    dataset, _ = read_training_data(tmp_path)
    assert dataset.sample_format.ink is None
    assert np.array_equal(dataset.x, textures.reshape(4, -1))
    assert np.array_equal(read_like(tmp_path, dataset).x, dataset.x)


def saved(folder, pictures, labels):
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(picture).save(folder / str(label) / f"{index:03}.png")
    return folder


@pytest.mark.parametrize("side", [8, 24, 80])
@pytest.mark.parametrize("background", [0, 60])
@pytest.mark.parametrize("kind", [warm_spot, garment])
def test_heat_maps_and_clothes_keep_their_shades_and_places(tmp_path, kind, side, background):
    labels = np.repeat([0, 1], 20)
    pictures = np.array([kind(label, side, background, seed) for seed, label in enumerate(labels)])
    np.savez(tmp_path / "d.npz", x=pictures, y=labels)
    for path in tmp_path / "d.npz", saved(tmp_path, pictures, labels):
        dataset, _ = read_training_data(path)
        assert dataset.sample_format.ink is None
        assert np.abs(dataset.x - resize(pictures, dataset.sample_format.image_shape).reshape(40, -1)).max() < 0.51


@pytest.mark.parametrize("what_tells", ["figure", "place", "darkness"])
def test_marks_that_look_like_ink_are_ink_unless_that_loses_their_class(tmp_path, what_tells):
    rng, labels, pictures = np.random.default_rng(0), np.repeat([0, 1], 25), []
    for label in labels:
        at = rng.uniform(0, 4) + 50 * label * (what_tells == "place"), rng.uniform(20, 24)
        figure = 3 * label if what_tells == "figure" else 0
        ink = 255 - np.asarray(drawn(figure, size=rng.uniform(38, 42), at=at, pen=4, canvas=(100, 90)))
        pictures.append(255 - ink // (1 + label if what_tells == "darkness" else 1))
    dataset, _ = read_training_data(saved(tmp_path, np.array(pictures, np.uint8), labels))
    assert (dataset.sample_format.ink is not None) == (what_tells == "figure")


@pytest.mark.parametrize("tone", [lambda ink: ink, lambda ink: 255 - ink], ids=["on black", "on white"])
def test_small_digits_are_ink_and_a_repeated_file_counts_once(tmp_path, tone):
    rows = [*range(100), 0]
    dataset, _ = read_training_data(saved(tmp_path, tone(DIGITS.x[rows].reshape(-1, 8, 8) * 15), DIGITS.y[rows]))
    assert dataset.sample_format.ink is not None
    assert len(dataset.x) == 100


def test_added_drawings_join_the_training_data(tmp_path):
    (tmp_path / "7").mkdir()
    drawn(7).save(tmp_path / "7" / "a.png")
    dataset, _ = read_training_data(BUNDLED_DIGITS, ReadOptions(add=(tmp_path,)))
    assert (dataset.x.shape, dataset.y[-1]) == ((1798, 64), 7)


def test_every_way_to_store_a_picture_gives_the_same_grey():
    image = drawn(4)
    pixels = np.asarray(image)
    swapped = Image.fromarray((pixels == 0).astype(np.uint8))
    swapped.putpalette([255, 255, 255, 0, 0, 0])
    on_nothing = Image.new("RGBA", image.size)
    on_nothing.putalpha(ImageOps.invert(image))
    exif = Image.Exif()
    exif[0x0112] = 6
    for data in (
        encoded(image.convert("1"), "BMP"),
        encoded(swapped, "BMP"),
        encoded(swapped, transparency=0),
        encoded(Image.fromarray(pixels.astype(np.uint16) * 257)),
        encoded(on_nothing),
        encoded(image.convert("CMYK"), "TIFF"),
        encoded(image.transpose(Image.Transpose.ROTATE_90), exif=exif),
    ):
        assert np.array_equal(grey_of(data), pixels / 255)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 1000)
    with pytest.raises(MlptoolError, match="120,000"):
        grey_of(encoded(drawn(1)))


@given(kind=st.sampled_from(["PNG", "BMP", "JPEG", "GIF"]), where=st.floats(0, 0.999), flip=st.integers(0, 255))
def test_a_damaged_image_gives_grey_or_one_line(kind, where, flip):
    data = bytearray(encoded(drawn(3).resize((20, 15)), kind))
    position = int(where * len(data))
    data[position] ^= flip
    try:
        assert grey_of(bytes(data if flip else data[:position])).ndim == 2
    except MlptoolError as error:
        assert str(error).startswith("picture: ")


@pytest.mark.parametrize(
    "picture",
    [
        drawn,
        lambda digit: drawn(digit, size=90, at=(1700, 80), pen=2, canvas=(1920, 1080)),
        lambda digit: drawn(digit, pen=26),
        photographed,
        lambda digit: photographed(digit, shadow=True),
        lambda digit: photographed(digit, table=True),
    ],
    ids=["paint", "hairline in a corner", "marker", "photo", "shadow", "paper on a table"],
)
def test_drawn_and_photographed_digits_are_recognised(model, picture):
    answers = model.predict(np.array([features(picture(digit), model) for digit in range(10)]))
    assert np.sum(answers == np.arange(10)) >= 9


@pytest.mark.parametrize("digit", [1, 4, 8])
def test_inverting_or_shifting_changes_nothing(model, digit):
    plain = features(drawn(digit), model)
    assert np.array_equal(features(ImageOps.invert(drawn(digit)), model), plain)
    assert np.array_equal(features(ImageChops.offset(drawn(digit), 101, 37), model), plain)


def test_prepared_images_pass_unchanged_but_for_the_thinnest(model):
    expected = Schema.of_model(model)
    again = np.array([image_features(row.reshape(8, 8) / np.float32(16), expected) for row in DIGITS.x])
    assert np.mean(np.all(again == DIGITS.x, axis=1)) >= 0.985
    assert np.mean(model.predict(again) == DIGITS.y) >= np.mean(model.predict(DIGITS.x) == DIGITS.y)


def test_images_at_the_size_of_a_resized_model_pass_unchanged():
    small, _ = read_training_data(BUNDLED_DIGITS, ReadOptions(size=(6, 6)))
    rows = small.x[::7][small.x[::7].max(axis=1) > 12]  # fainter ones are darkened
    again = np.array([image_features(row.reshape(6, 6) / np.float32(16), Schema.of_dataset(small)) for row in rows])
    assert np.array_equal(again, rows)


def test_the_ripples_of_a_jpeg_are_background(tmp_path):
    (tmp_path / "3").mkdir()
    image = drawn(3, size=20, at=(4, 4), pen=2, canvas=(28, 28))
    image.save(tmp_path / "3" / "a.jpg")
    assert np.array_equal(read_training_data(tmp_path)[0].x[0] > 0, np.ravel(image) == 0)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("slope", [0, 0.3])
def test_a_blank_image_is_reported_as_blank(model, tmp_path, noise, slope):
    grey = np.linspace(0.9 - slope, 0.9, 300) + np.random.default_rng(0).normal(0, noise, (200, 300))
    Image.fromarray((255 * grey).astype(np.uint8)).save(tmp_path / "blank.png")
    with pytest.raises(BlankImageError, match=r"blank\.png"):
        read_samples(tmp_path / "blank.png", model)


def paper(tilt, is_squared, darkness):
    rows, columns = np.indices((300, 400))
    is_line = ((rows + tilt * columns) % 45 < 2) | (is_squared & ((columns - tilt * rows) % 45 < 2))
    return 1 - darkness * is_line


@pytest.mark.parametrize(("tilt", "is_squared"), [(0, False), (0.03, True), (-0.15, True)])
@pytest.mark.parametrize("noise", [0, 0.008], ids=["scan", "photo"])
def test_ruled_paper_is_blank_until_something_is_written_on_it(model, tilt, is_squared, noise):
    def seen(grey):
        light = np.linspace(0.6, 0.85, 400) if noise else 1
        return (grey * light + np.random.default_rng(0).normal(0, noise, grey.shape)).astype(np.float32)

    schema, ruled = Schema.of_model(model), paper(tilt, is_squared, 0.25)
    assert not image_features(seen(ruled), schema).any()
    assert not image_features(seen(ruled)[:, :36], schema).any()
    pencil = 0.75 + 0.25 * np.asarray(drawn(1)) / 255  # as faint as those lines
    assert model.predict(image_features(seen(pencil), schema)) == 1


@pytest.mark.filterwarnings("error")
@given(rows=st.integers(1, 70), columns=st.integers(1, 70), density=st.sampled_from([0.002, 0.1, 0.5, None]))
def test_any_picture_gives_features_in_range(model, rows, columns, density):
    grey = np.random.default_rng(rows).random((rows, columns), np.float32)
    row = image_features(grey if density is None else (grey < density).astype(np.float32), Schema.of_model(model))
    assert row.shape == (64,)
    assert row.max() <= 16
