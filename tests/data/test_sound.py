"""Reading WAV files as people save them."""

import shutil
import struct
import tracemalloc
import wave

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import mlptool
from mlptool_trainer.data.sound.audio_files import AudioFile
from mlptool_trainer.data.sound.clips import loudest_start, padded
from mlptool_trainer.data.split import split
from mlptool_trainer.errors import MlptoolError
from support.reading import read_like
from support.sounds import RATE, placed, word, write_wav, write_words


def tone(hertz, seconds, rate, level=0.25):
    return level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def write_tones(folder, pitches, seconds, rate, count=1):
    for hertz in pitches:
        for number in range(count):
            noise = np.random.default_rng([hertz, number]).normal(0, 0.01, round(seconds * rate))
            write_wav(folder / str(hertz) / f"{number}.wav", tone(hertz, seconds, rate) + noise, rate)
    return folder


@pytest.mark.parametrize(
    ("rate", "channels", "subtype", "options"),
    [
        (8000, 1, "PCM_U8", {}),
        (11025, 2, "PCM_16", {}),
        (44100, 2, "PCM_24", {"format": "WAVEX"}),
        (96000, 1, "PCM_32", {}),
        (48000, 6, "FLOAT", {"format": "WAVEX"}),
        (16000, 1, "DOUBLE", {"format": "RF64"}),
        (22050, 1, "PCM_16", {"endian": "BIG"}),
        (6000, 1, "ULAW", {}),
    ],
)
def test_every_kind_of_file_gives_the_same_readings(rate, channels, subtype, options, tmp_path):
    sound = np.tile(0.1 + tone(440, 1.5, rate)[:, None], channels)
    readings = AudioFile.at(write_wav(tmp_path / "a.wav", sound, rate, subtype, **options)).read(RATE)
    errors = np.abs(readings / 32768 - 0.1 - tone(440, 1.5, RATE))
    assert readings.dtype == np.int16
    assert errors[20:-20].max() < 0.012
    assert errors.max() < 0.05


def test_sixteen_bits_from_another_writer_pass_unchanged(tmp_path):
    readings = np.array([-32768, 32767, *range(-500, 500)], "<i2")
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(readings.tobytes())
    assert np.array_equal(AudioFile.at(tmp_path / "a.wav").read(RATE), readings)


@pytest.mark.parametrize(("quiet", "loud"), [(2, 8), (90, 9000), (0.1, 0.4)])
def test_files_of_floats_keep_their_loudness_and_are_not_clipped(tmp_path, quiet, loud):
    for label, level in ("a", quiet), ("b", loud):
        write_wav(tmp_path / "all" / label / "0.wav", tone(500, 0.1, RATE, level), subtype="FLOAT")
    data = mlptool.read(tmp_path / "all")
    assert data.x[1].std() / data.x[0].std() == pytest.approx(loud / quiet, rel=0.01)
    shutil.rmtree(tmp_path / "all" / "b")
    assert np.array_equal(read_like(tmp_path / "all", data).x, data.x[:1])


@pytest.mark.parametrize("claimed", [0, 512])
def test_a_file_whose_header_was_never_finished_is_read_whole_and_tags_are_not(claimed, tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(500, 0.1, RATE))
    whole, data = AudioFile.at(path).read(RATE), path.read_bytes()
    path.write_bytes(data[:4] + struct.pack("<I", 36 + claimed) + data[8:40] + struct.pack("<I", claimed) + data[44:])
    assert np.array_equal(AudioFile.at(path).read(RATE), whole)
    for tail in b"LIST" + struct.pack("<I", 40) + b"INFO" * 10, b"TAG" + b"x" * 125, bytes(500):
        path.write_bytes(data + tail)
        assert np.array_equal(AudioFile.at(path).read(RATE), whole)


@pytest.mark.parametrize("suffix", ["flac", "ogg", "mp3", "aiff"])
def test_other_formats_are_read_as_their_decoder_gives_them(suffix, tmp_path):
    for label, hertz in ("hum", 300), ("whistle", 900):
        soundfile.write(tmp_path / f"{label}.{suffix}", tone(hertz, 4, RATE), RATE)
    hum, whistle = mlptool.read(tmp_path).whole_recordings()
    assert (hum.spans[0].label, whistle.spans[0].label) == ("hum", "whistle")
    assert np.abs(hum.readings[:, 0] / 32768 - soundfile.read(tmp_path / f"hum.{suffix}")[0]).max() < 1e-4


@pytest.mark.parametrize(
    ("marks", "labels"),
    [(["1", "2", "3"], "talk talk talk"), (["", "", ""], "talk talk talk"), (["sí", "no", "sí"], "sí no sí")],
)
def test_a_label_track_marks_the_events_in_a_sound(tmp_path, marks, labels):
    sound = np.random.default_rng(0).normal(0, 0.001, 10 * 16000)
    for second in 1, 4, 8:
        sound[second * 16000 :][:8000] += tone(500, 0.5, 16000)
    write_wav(tmp_path / "talk.wav", sound, 16000)
    lines = [
        f"{second:.6f}\t{second + 0.5:.6f}\t{mark}\r\n\\\t100.0\t900.0\r\n"
        for second, mark in zip((1, 4, 8), marks, strict=True)
    ]
    (tmp_path / "talk.txt").write_text("".join(lines), encoding="utf-8", newline="")
    for path in tmp_path, tmp_path / "talk.wav":
        data = mlptool.read(path)
        assert data.y.tolist() == labels.split()
        assert [data.place(sample).second for sample in range(3)] == [1, 4, 8]
        assert np.abs(data.x.reshape(3, 10, -1)).max(axis=2).min() > 8000
        assert len(data.whole_recordings()[0].readings) == 10 * RATE
    (tmp_path / "talk.txt").write_text("20.0\t21.0\tlate\n")
    with pytest.raises(MlptoolError, match=r"talk\.wav"):
        mlptool.read(tmp_path)


@pytest.mark.parametrize("length", [0x7FFF_F000, 0xFFFF_FFFF])
def test_a_file_that_went_through_a_pipe_is_whole(length, tmp_path):
    path = write_wav(tmp_path / "a.wav", tone(500, 0.1, RATE))
    path.write_bytes(path.read_bytes()[:40] + struct.pack("<I", length) + path.read_bytes()[44:])
    assert len(AudioFile.at(path).read(RATE)) == 800


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "8,000"),
        (lambda data: data[:44], "8,000"),
        (lambda data: data[:30], None),
        (lambda data: b"", None),
        (lambda data: data[:40] + bytes(4), None),
        (lambda data: b"<html>Not found</html>", None),
        (lambda data: data[:40] + struct.pack("<I", 3_000_000_000) + data[44:], "3,000,000,000"),
        (lambda data: data[:24] + struct.pack("<I", 800_000) + data[28:], "768,000"),
        (lambda data: data[:20] + b"\x34\x12" + data[22:], None),
    ],
)
def test_a_bad_file_is_named(damage, message, tmp_path):
    path = write_tones(tmp_path, (300, 900), 0.5, RATE) / "900" / "0.wav"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(MlptoolError, match=message) as refusal:
        mlptool.read(tmp_path)
    assert str(refusal.value).startswith(str(path))


@given(place=st.integers(0, 43), value=st.integers(0, 255))
def test_any_damage_to_a_header_is_read_or_refused(place, value, tmp_path_factory):
    path = write_wav(tmp_path_factory.getbasetemp() / "damaged.wav", tone(500, 0.05, 16000), 16000)
    data = bytearray(path.read_bytes())
    data[place] = value
    path.write_bytes(data)
    try:
        assert len(AudioFile.at(path).read(RATE))
    except MlptoolError as error:
        assert str(path) in str(error)


def test_not_a_number_is_refused(tmp_path):
    with pytest.raises(MlptoolError, match=r"a\.wav"):
        AudioFile.at(write_wav(tmp_path / "a.wav", np.array([0, np.nan]), subtype="FLOAT")).read(RATE)


def test_too_much_sound_is_refused_before_it_is_read(tmp_path):
    for number in range(40):
        write_wav(tmp_path / "ab"[number % 2] / f"{number}.wav", np.zeros(3600), 1)
    tracemalloc.start()
    with pytest.raises(MlptoolError, match="2,000,000,000"):
        mlptool.read(tmp_path, sample_rate=RATE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize(
    ("part", "options", "message"),
    [
        ("300", {}, "300:"),
        ("300/0.wav", {}, r"0\.wav"),
        ("", {"window": 50_000}, "4,000.*50,000"),
        ("", {"window": 10}, r"\b64\b"),
        ("", {"sample_rate": 100}, "--sample-rate.*1,000"),
        ("", {"label": "x"}, "--label"),
        ("", {"task": "regression"}, "regression"),
    ],
)
def test_refusals(part, options, message, tmp_path):
    with pytest.raises(MlptoolError, match=message):
        mlptool.read(write_tones(tmp_path, (300, 900), 0.5, RATE) / part, **options)


def test_other_formats_and_tables_are_told_from_wav(tmp_path):
    sounds = write_tones(tmp_path / "sounds", (300, 900), 0.5, RATE)
    (tmp_path / "t.csv").write_text("a,label\n1,300\n2,900\n")
    with pytest.raises(MlptoolError, match="sounds"):
        read_like(sounds, mlptool.read(tmp_path / "t.csv", task="classification"))
    (sounds / "300" / "memo.m4a").write_bytes(b"x")
    with pytest.raises(MlptoolError, match=r"memo\.m4a.*WAV"):
        mlptool.read(sounds)


@pytest.mark.parametrize(
    ("pitches", "seconds", "rate", "expected"),
    [
        ((300, 900), 0.25, 44100, (8000, 2000)),
        ((300, 6000), 0.25, 44100, (16000, 4000)),
        ((300, 5000), 3, 12000, (12000, 12000)),
        ((300, 900), 8, 4000, (4000, 4000)),
    ],
)
def test_the_rate_and_the_window_follow_the_data(pitches, seconds, rate, expected, tmp_path):
    form = mlptool.read(write_tones(tmp_path, pitches, seconds, rate)).sample_format
    assert (form.rate, form.window) == expected
    assert form.step <= form.rate / 7


def test_mixed_rates_give_no_class_away_and_lost_treble_is_noted(tmp_path):
    write_tones(tmp_path, [300], 0.5, 8000)
    data = mlptool.read(write_tones(tmp_path, [6000], 0.5, 48000))
    assert data.sample_format.rate == 8000
    assert any("6000" in note and "--sample-rate" in note for note in data.notes)
    assert mlptool.read(tmp_path, sample_rate=16000, window=1000).x.shape[1] == 1000


def test_a_word_in_a_few_seconds_of_quiet_is_one_sample(tmp_path):
    data = mlptool.read(write_words(tmp_path, count=3, seconds=4, noise=0.1))
    assert data.x.shape == (9, 8000)


@given(length=st.integers(3700, 7999), seed=st.integers(0, 99))
def test_a_clip_that_is_longer_than_the_window_keeps_its_sound(length, seed):
    random = np.random.default_rng(seed)
    readings = np.rint(30000 * placed(word("up", random), length, random))
    sample = padded(readings, RATE, 4000) if length < 4000 else readings[loudest_start(readings, 4000) :][:4000]
    assert np.square(sample).sum() >= 0.99 * np.square(readings).sum()


def test_padding_keeps_an_offset():
    assert padded(np.full(100, 2048, np.int16), RATE, 500).tolist() == [2048] * 500


@pytest.mark.parametrize("has_event", [False, True])
def test_padding_does_not_tell_the_length_of_a_file(has_event):
    random = np.random.default_rng(0)
    readings = np.rint(random.normal(0, 300, 4000)).astype(np.int16)
    readings[1500:2500] *= 10 if has_event else 1
    sample = padded(readings, RATE, 8000)
    assert np.array_equal(sample[2000:6000], readings)
    assert np.r_[sample[:2000], sample[6000:]].reshape(10, -1).std(axis=1) == pytest.approx([300] * 10, rel=0.15)


def test_long_recordings_are_held_out_whole_and_copies_count_once(tmp_path):
    write_tones(tmp_path, (300, 900), 3, RATE, count=5)
    shutil.copy(tmp_path / "300" / "0.wav", tmp_path / "300" / "0 - Copy.WAV")
    data = mlptool.read(tmp_path)
    learned, held = split(data, 0.2, 0)
    assert (len(set(learned.recordings)), len(set(held.recordings)), len(set(data.recordings))) == (8, 2, 10)
    assert len(data.x) == 10 * 16


def test_padding_continues_a_hum_without_a_click():
    sample = padded(np.rint(tone(443, 0.4, RATE, 9000)).astype(np.int16), RATE, 8000).astype(float)
    assert np.abs(np.diff(sample, 2)).max() < 1.1 * np.abs(np.diff(tone(443, 1, RATE, 9000), 2)).max()


def test_files_of_a_class_that_are_shorter_get_no_silence_around_them(tmp_path):
    data = mlptool.read(write_tones(write_tones(tmp_path, [300], 0.5, RATE, 3), [900], 1, RATE, 3))
    assert data.x.reshape(6, 10, -1).std(axis=2).min() > 5000
    assert np.array_equal(read_like(tmp_path, data).x, data.x)
