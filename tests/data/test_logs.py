import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlptool
from mlptool_trainer.data.logs.stream import LogStream
from mlptool_trainer.data.tables.table_files import read_table
from support.reading import read_like

X = np.round(np.random.default_rng(0).normal(size=(40, 3)), 2)
BOOT = [
    "ets Jun  8 2016 00:22:57",
    "",
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
    "configsip: 0, SPIWP:0xee",
    "clk_drv:0x00,q_drv:0x00,d_drv:0x00,cs0_drv:0x00,hd_drv:0x00,wp_drv:0x00",
    "load:0x3fff0030,len:1184",
    "CPU | 160 | ok",
    "Sample rate = 104.00 Hz",
]
XYZ = ("x", "y", "z")
FORMS = {
    "{},{},{}": None,
    "{} {} {}": None,
    "{}\t{}\t{}\t": None,
    "{},{},{};": None,
    "[{}, {}, {}]": None,
    "({}, {}, {})": None,
    "<{}|{}|{}>": None,
    "${},{},{}*": None,
    "{},{},{}\a": None,
    "{}g, {}g, {}g": None,
    "{} m/s^2 {} m/s^2 {} m/s^2": None,
    "x:{},y:{},z:{}": XYZ,
    "x: {:>7} y: {:>7} z: {:>7}": XYZ,
    "x={}\ty={}\tz={}": XYZ,
    "x {} y {} z {}": XYZ,
    "x,{},y,{},z,{}": XYZ,
    "x{} y{} z{}": XYZ,
    "x,y,z = {},{},{}": XYZ,
    '{{"x": {}, "y": {}, "z": {}}}': XYZ,
    "12:00:01.250 -> Accel x: {} m/s2 | y: {} m/s2 | z: {} m/s2": XYZ,
    "\x1b[0;32mimu: x={} y={} z={}\x1b[0m": XYZ,
    "x = {}\ny = {}\nz = {}\n": XYZ,
    "x = {}\ny = {}\nz = {}\n-----": XYZ,
    ">x:{}\n>y:{}\n>z:{}": XYZ,
    "tilt: {},{},{}": ("tilt1", "tilt2", "tilt3"),
    "A0={} A1={} A2={}": ("A0", "A1", "A2"),
    "Sensor 1: {}, Sensor 2: {}, Sensor 3: {}": ("Sensor1", "Sensor2", "Sensor3"),
    "Temp (C): {}  Humidity: {} %  CO2: {} ppm": ("Temp", "Humidity", "CO2"),
    "Accel X: {} Y: {}\nGyro X: {}": ("AccelX", "Y", "GyroX"),
}


def lines_of(form, x=X):
    return [form.format(*(f"{value:.2f}" for value in row)) for row in x]


@pytest.fixture
def table(tmp_path):
    def table(lines, end="\n", decimal=None):
        (tmp_path / "log.txt").write_text("\n".join(lines) + end, encoding="utf-8", newline="\r\n")
        return read_table(tmp_path / "log.txt", decimal=decimal)

    return table


@pytest.mark.parametrize("form", FORMS)
def test_the_numbers_in_the_shape_are_the_channels(table, form):
    log = table(lines_of(form))
    assert np.array_equal(log.values, X)
    assert (log.names, log.starts.tolist()) == (FORMS[form], [])


@pytest.mark.parametrize("form", FORMS)
def test_boot_messages_are_left_out_and_a_restart_ends_a_recording(table, form):
    lines = lines_of(form)
    log = table([*BOOT, *lines[:25], *BOOT, *lines[25:]])
    assert np.array_equal(log.values, X)
    assert log.names == FORMS[form]
    assert [start for start in log.starts if start] == [25]
    assert log.left_out.lines == 14


@pytest.mark.parametrize("form", ["{},{},{}", "x:{},y:{},z:{}", "[{}, {}, {}]"])
def test_lines_cut_at_the_ends_and_by_a_restart_are_left_out(table, form):
    lines = lines_of(form)
    log = table([lines[0][8:], *lines[1:20], lines[20][:7], "boot", *lines[21:39], lines[39][:7]], end="")
    assert np.array_equal(log.values, np.delete(X, [0, 20, 39], axis=0))


@pytest.mark.parametrize("form", ["{},{},{}", "{}\t{}\t{}\t", "{};{};{}"])
def test_a_first_line_that_is_cut_anywhere_after_its_first_number_is_left_out(table, form):
    first, *others = lines_of(form)
    for start in range(first.index(form[2]), len(first)):
        assert np.array_equal(table([first[start:], *others]).values, X[1:])


@pytest.mark.parametrize(
    "form",
    [
        "x={:=8.2f} y={:=8.2f} z={:=8.2f}",
        "x: {:=8.2f} y: {:=8.2f} z: {:=8.2f}",
        "{:=8.2f},{:=8.2f},{:=8.2f}",
        "{:=8.2f} {:=8.2f} {:=8.2f}",
    ],
)
def test_a_padded_sign_stays_with_its_number(table, form):
    assert np.array_equal(table([form.format(*row) for row in X]).values, X)


def test_a_dash_that_is_always_there_is_a_sign_only_where_a_value_begins(table):
    x = np.abs(X[:, :2])
    assert np.array_equal(table([f"left - {a} right - {b}" for a, b in x]).values, x)
    assert np.array_equal(table([f"left=-  {a} right=-  {b}" for a, b in x]).values, -x)


@pytest.mark.parametrize("form", ["x={} y={} z={} ", "{},{},{} ", "[{}, {}, {}] "])
def test_a_state_at_the_end_of_a_line_loses_no_line(table, form):
    for is_high in X[:, 0] > 0, np.arange(40) != 30:
        lines = [line + ("HIGH" if high else "LOW") for line, high in zip(lines_of(form), is_high, strict=True)]
        if form[0] != "[" or is_high.sum() < 39:
            assert np.array_equal(table(lines).values[:, :3], X)


def test_lines_of_two_sensors_are_one_reading_if_they_take_turns(tmp_path):
    lines = "\n".join(lines_of("A,{},{}\nG,{},1")).split("\n")
    for label in "ab":
        (tmp_path / f"{label}.txt").write_text("\n".join(lines if label == "a" else lines[:40]) + "\n")
    data = mlptool.read(tmp_path)
    assert np.array_equal(data.x[:40, :3], X) and data.sample_format.columns == ("A1", "A2", "G1", "G2")
    assert np.array_equal(read_like(tmp_path, data).x, data.x)

    for form in "{},{},{}", "{}: {} {}":
        tags = np.where(X[:, 2] > 0, "A", "G")
        for label in "ab":
            (tmp_path / f"{label}.txt").write_text(
                "".join(form.format(t, *x) + "\n" for t, x in zip(tags, X, strict=True))
            )
        with pytest.raises(mlptool.MlptoolError, match=r"a\.txt"):
            mlptool.read(tmp_path)


@pytest.mark.parametrize("form", ["{},{},{}", "x:{},y:{},z:{}"])
@pytest.mark.parametrize("status", ["battery 3.7 V", "still here"])
def test_a_status_line_ends_no_recording_but_a_rule_does(table, tmp_path, form, status):
    lines = [line for start in range(0, 40, 10) for line in (status, *lines_of(form, X[start : start + 10]))]
    assert not table(lines).starts.any()
    data = mlptool.read(tmp_path / "log.txt", window=16, step=8, task="anomaly")
    assert data.recordings.tolist() == [0] * 4
    assert np.array_equal(mlptool.read(tmp_path / "log.txt", window=10, task="anomaly").x, X.reshape(4, 30))
    assert table([*lines[:22], "-----", *lines[23:]]).starts.tolist()[-1] == 20


def test_a_status_line_with_one_number_is_no_reading(table):
    lines = [f"battery: {90 - n}" if n % 20 == 19 else f"light: {500 + n * 7 % 9}" for n in range(100)]
    assert table(lines).values.min() == 500


def test_whole_numbers_glued_to_their_names(table):
    x = np.random.default_rng(0).integers(100, 999, (40, 3))
    for form in "X{} Y{} Z{}", "A{},{},{}":
        assert np.array_equal(table([form.format(*row) for row in x]).values, x)


def test_hexadecimal_numbers_are_channels_and_checksums_are_not(table):
    x = np.random.default_rng(0).integers(0, 4096, (40, 3))
    for form in "x: {} raw: 0x{:X} z: {}", "{},0x{:04x},{}", "$IMU,{0},{1},{2}*{3:02X}":
        assert np.array_equal(table([form.format(*row, sum(row) % 256) for row in x]).values, x)


def test_the_noise_of_another_baud_rate_is_left_out(tmp_path):
    text = "\r\n".join(lines_of("{},{},{}")) + "\r\n"
    (tmp_path / "log.txt").write_bytes(b"rl\x00l\x9c\x9e|\x00\x8cl\xe0|\x81\x8d\x0c\r\n" + text.encode())
    assert np.array_equal(read_table(tmp_path / "log.txt").values, X)


@pytest.mark.parametrize("form", ["{3},{0},{1},{2};", "{3}: {0} {1} {2}", "x:{0},y:{1},z:{2},label:{3}"])
def test_a_word_that_changes_is_the_label(table, tmp_path, form):
    labels = ["lift"] * 20 + ["turn"] * 20
    table([form.format(*row, label) for row, label in zip(X, labels, strict=True)])
    data = mlptool.read(tmp_path / "log.txt")
    assert np.array_equal(data.x, X)
    assert data.y.tolist() == labels


def test_labels_with_numbers_in_them_stay_labels(table, tmp_path):
    for labels in ["class 1", "class 2"], ["1", "2", "A1", "10+"], ["1", "2", "3", "10+"], ["1 €", "2 €"]:
        y = labels * (40 // len(labels))
        table([f"{line},{label}" for line, label in zip(lines_of("{},{},{}"), y, strict=True)])
        assert mlptool.read(tmp_path / "log.txt").y.tolist() == y


def test_commas_that_could_be_decimal_marks_are_asked_about(table):
    for form in "x: {} y: {} z: {}", "x: {}g y: {}g z: {}g":  # one such as 1,05 settles it
        assert np.array_equal(table([line.replace(".", ",") for line in lines_of(form)]).values, X)
    x = np.random.default_rng(0).integers(1, 99, (40, 3))
    lines = ["v: {},{} w: {}".format(*row) for row in x]
    with pytest.raises(mlptool.MlptoolError, match="--decimal"):
        table(lines)
    assert np.array_equal(table(lines, decimal=".").values, x)
    assert table(lines, decimal=",").width == 2


def test_a_sketch_that_changes_its_lines_is_refused(table):
    with pytest.raises(mlptool.MlptoolError, match="line 61"):
        table([*lines_of("x:{},y:{},z:{}"), *lines_of("x:{},y:{}")[:30]])


@pytest.mark.parametrize(
    ("lines", "named"),
    [(["a,b,c,label", *lines_of("{},{},{}")], r"\b4\b.*\b3\b"), (lines_of("{},nan,{},x"), "--ignore 2")],
)
def test_a_fault_of_every_row_is_not_blamed_on_one(table, tmp_path, lines, named):
    with pytest.raises(mlptool.MlptoolError, match=named):
        table(lines)
        mlptool.read(tmp_path / "log.txt", label="last")


@pytest.mark.parametrize(
    "clock",
    [
        lambda take, row: f"{row * 20}",
        lambda take, row: f"{take * 5000 + row * 20 + row % 3}",
        lambda take, row: f"2027-01-04 10:{take:02}:{row / 50:06.3f}",
    ],
)
def test_a_clock_that_restarts_or_jumps_ends_a_recording(table, tmp_path, clock):
    rows = [f"{clock(n // 10, n % 10)},{line},{'ab'[n // 20]}" for n, line in enumerate(lines_of("{},{},{}"))]
    table(["timestamp,x,y,z,label", *rows])
    data = mlptool.read(tmp_path / "log.txt", window=10, step=1)
    assert np.array_equal(data.x, X.reshape(4, 30))
    assert data.recordings.tolist() == [0, 1, 2, 3]


def test_readings_of_several_lines_keep_their_places_across_blocks(table):
    x = np.tile(X, (400, 1))
    log = table(lines_of("Accel: {} {}\nGyro: {}", x))
    assert np.array_equal(log.values, x)
    assert log.lines[-1] == 2 * len(x) - 1


@given(form=st.sampled_from(sorted(FORMS)), size=st.integers(20, 400))
def test_a_stream_gives_what_the_file_does_however_its_bytes_arrive(form, size):
    form = form.removeprefix("12:00:01.250 -> ")  # a board does not send the monitor's stamps
    data = "".join(f"{line}\n" for line in [*BOOT, *lines_of(form)]).replace("\n", "\r\n").encode()
    stream = LogStream("port")
    blocks = [stream.feed(data[start : start + size]) for start in range(0, len(data), size)] + [stream.finish()]
    assert np.array_equal(np.vstack([np.column_stack(block.columns) for block in blocks if block]), X)
    assert stream.log.names == FORMS.get(form, XYZ)


@pytest.mark.parametrize("calibration", ["Calibrating {} of 30", "Calibrating... bias 0.{}"])
@pytest.mark.parametrize("form", ["{}", "{},{},{}", "x = {}\ny = {}\nz = {}\n"])
def test_a_streams_readings_are_the_lines_that_outnumber_a_calibration(calibration, form):
    stream, by_log = LogStream("port"), {}
    for line in [*map(calibration.format, range(30)), *lines_of(form)]:
        if readings := stream.feed(f"{line}\n".encode()):
            by_log.setdefault(stream.log, []).append(readings.columns[0])
    stream.finish()
    assert np.array_equal(np.concatenate(by_log[stream.log]), X[:, 0])


def test_a_stream_that_ends_amid_other_readings_says_so():
    stream = LogStream("port")
    for line in [*lines_of("bias {}"), *lines_of("{},{},{}")[:30]]:
        stream.feed(f"{line}\n".encode())
    with pytest.raises(mlptool.MlptoolError, match="line 61"):
        stream.finish()


PIECES = st.sampled_from(["1", "-0.5", "x", "y2", ":", "=", ",", " ", ";", "[", "\n", "\n", "10:00:01", "\a", "^", '"'])


@given(pieces=st.lists(PIECES, max_size=12), repeats=st.integers(1, 14))
def test_any_lines_give_samples_or_one_line(tmp_path, pieces, repeats):
    text = ("".join(pieces) + "\n") * repeats
    (tmp_path / "log.txt").write_text(text)
    try:
        assert len(read_table(tmp_path / "log.txt").values)
        stream = LogStream("port")
        stream.feed(text.encode()), stream.finish()
    except mlptool.MlptoolError as error:
        assert "\n" not in str(error)


def test_a_calibration_may_come_again_at_a_restart_but_readings_may_not_lose_a_line(table):
    calibration, lines = [f"Calibrating {n} of 30" for n in range(30)], 4 * lines_of("x = {}\ny = {}\nz = {}")
    assert np.array_equal(table([*calibration, *lines, *calibration, *lines]).values, np.tile(X, (8, 1)))
    with pytest.raises(mlptool.MlptoolError, match="line 521"):
        table([*lines, *lines_of("x = {}\ny = {}", X[:22])])
