import json

import numpy as np
import pytest

import mlptool
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.data.reading import read_test_data


def open_report(browser, folder, mlptool_in, *arguments):
    facts = json.loads(mlptool_in(folder, "report", "--json", *arguments).stdout)
    browser.get((folder / facts["report"]).as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    return facts


def tiles(browser):
    texts = browser.texts(".tiles .card > div")
    return {texts[at]: (texts[at + 1], texts[at + 2]) for at in range(0, len(texts), 3)}


def cut_off(browser, selector):
    """The texts that are not whole, or reach out of their card."""
    script = """return [...document.querySelectorAll(arguments[0])].filter(cell => {
        const own = cell.getBoundingClientRect(), card = cell.closest(".card").getBoundingClientRect();
        return own.width && (cell.scrollWidth > cell.clientWidth + 1 || own.left < card.left || own.right > card.right);
    }).map(cell => cell.textContent)"""
    return browser.execute_script(script, selector)


def test_the_report_shows_what_the_integer_model_does(browser, digits_folder, mlptool_in):
    facts = open_report(browser, digits_folder, mlptool_in)
    model = mlptool.load(digits_folder / "model.npz")
    fixed, held = mlptool.quantize(model, "q15"), load_held_out(digits_folder / "model.npz", model)
    answers = fixed.run(fixed.encode(held.x)).argmax(axis=1)
    matrix = np.histogram2d(held.y, answers, bins=np.arange(11))[0].astype(int)

    assert list(map(int, browser.texts("#confusion td"))) == matrix.ravel().tolist()
    assert browser.texts("#recall td:nth-child(3)") == [
        f"{share:.1%}" for share in matrix.diagonal() / matrix.sum(axis=1)
    ]
    assert facts["fixed_accuracy"] == pytest.approx(np.mean(answers == held.y))
    widths = [image.get_property("naturalWidth") for image in browser.all("#misread img")]
    assert widths == [8] * np.sum(answers != held.y)
    assert len(browser.one(".curve polyline").get_attribute("points").split()) == 150
    assert len(browser.all("#layers tbody tr")) == 2
    assert browser.texts("#boards tbody th") == list(BOARDS)

    assert "bundled UCI digits" in browser.one("#data").text

    backgrounds = set()
    for width, dark in ((1200, False), (340, True)):
        browser.look(width, dark)
        assert not browser.scrolls_sideways()
        backgrounds.add(browser.one("body").value_of_css_property("background-color"))
    assert len(backgrounds) == 2


def test_labels_and_file_names_stay_text(browser, tmp_path, mlptool_in):
    labels = ["</td><b>bold</b>", "a &amp; {{ 1 + 1 }}", "水' title='x"]
    rows = (f"{i % 3 + i * 7 % 10 / 50},{labels[i % 3]}\n" for i in range(60))
    (tmp_path / "d.csv").write_text("a,label\n" + "".join(rows), encoding="utf-8")
    mlptool_in(tmp_path, "train", "d.csv", "-o", "&lt;m'.npz")
    open_report(browser, tmp_path, mlptool_in, "&lt;m'.npz")
    assert browser.texts("#recall tbody th") == labels
    assert browser.one("h1").text == "&lt;m'.npz"
    assert not browser.all("b, script")


def test_a_regression_gets_predicted_against_true(browser, tmp_path, mlptool_in):
    x = np.random.default_rng(0).normal(size=(200, 2))
    np.savetxt(tmp_path / "d.csv", np.c_[x, x @ [3, -2]], delimiter=",", header="a,b,height")
    mlptool_in(tmp_path, "train", "d.csv", "--epochs", 100)
    assert open_report(browser, tmp_path, mlptool_in, "--format", "q7")["fixed_accuracy"] > 0.95
    model = mlptool.load(tmp_path / "model.npz")
    fixed, held = mlptool.quantize(model, "q7"), load_held_out(tmp_path / "model.npz", model)
    worst = np.abs(fixed.decode(fixed.run(fixed.encode(held.x))).ravel() - held.y.ravel()).max()
    assert tiles(browser)["Worst prediction error"] == (f"{worst:.3g}", "in the units of height")
    assert tiles(browser)["Rounding error"][0].endswith("%")
    assert browser.one("#data").text.startswith("Trained on d.csv.")
    assert browser.texts(".scatter h2") == ["Predicted height"]
    dots = [[float(dot.get_attribute(name)) for name in ("cx", "cy")] for dot in browser.all(".scatter circle")]
    assert len(dots) == 40
    assert np.corrcoef(np.transpose(dots))[0, 1] < -0.97  # y runs down the page


@pytest.mark.parametrize(
    "labels",
    [
        list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
        [f"WALKINGDOWNWARD{each}" for each in range(6)],
        [f"walking_downstairs_with_a_bag_{each}" for each in range(6)],
    ],
)
def test_labels_stay_in_view_and_confusions_are_listed(browser, tmp_path, mlptool_in, labels):
    classes = np.arange(40 * len(labels)) % len(labels)
    places = classes + np.random.default_rng(0).normal(0, 0.6, len(classes))
    rows = (f"{place},{labels[own]}\n" for place, own in zip(places, classes, strict=True))
    (tmp_path / "d.csv").write_text("a,label\n" + "".join(rows))
    mlptool_in(tmp_path, "train", "d.csv", "--epochs", 20)
    open_report(browser, tmp_path, mlptool_in)
    matrix = np.array(browser.texts("#confusion td"), int).reshape(len(labels), -1)
    np.fill_diagonal(matrix, 0)
    listed = np.reshape(browser.texts("#commonest tbody tr > *"), (-1, 4))
    counts = [matrix[labels.index(true), labels.index(answer)] for true, answer, *_ in listed]
    assert counts == listed[:, 2].astype(int).tolist() == sorted(matrix[matrix > 0], reverse=True)[:10]
    for width in (1000, 760, 340):
        browser.look(width)
        browser.execute_script("document.querySelector('#confusion .scroll').scrollLeft = 9999")
        assert cut_off(browser, "tbody th, :is(#commonest, #recall, .facts) td, .matrix thead th:last-child") == []
        assert not browser.scrolls_sideways()


@pytest.fixture(scope="module")
def hums(tmp_path_factory):
    """Recordings of two channels: all/ has three pitches, known/ two of them, and healthy/ one."""
    folder, random = tmp_path_factory.mktemp("hums"), np.random.default_rng(0)
    for part, names in {"all": "low high odd", "known": "low high", "healthy": "low"}.items():
        (folder / part).mkdir()
        for name in names.split():
            phases = np.arange(2000)[:, None] * {"low": 0.4, "high": 1.3, "odd": 2.6}[name] + [0, 1]
            readings = 500 * np.sin(phases) + random.normal(0, 40, phases.shape)
            np.savetxt(folder / part / f"{name}.csv", readings, "%d", ",", header="left,right", comments="")
    return folder


@pytest.mark.parametrize(
    ("training", "last_stages"),
    [
        (["known", "--reject", "--epochs", 30], ["dense layer", "dense layer", "distance"]),
        (["healthy", "--task", "anomaly"], ["distance"]),
    ],
    ids=["reject", "anomaly"],
)
def test_signals_are_shown_with_their_stages_and_their_scores(browser, hums, mlptool_in, training, last_stages):
    mlptool_in(hums, "train", *training, "--window", 32, "--features", "statistics,spectrum")
    open_report(browser, hums, mlptool_in, "--data", "all")
    assert browser.texts("#windows .name") == browser.texts("#features .name") == ["high", "low", "odd"]
    assert [text.split(":")[0] for text in browser.texts(".legend span")] == ["left", "right"]
    assert len(browser.all("#windows polyline")) == 3 * 3 * 2
    fixed = mlptool.quantize(mlptool.load(hums / "model.npz"))
    assert browser.one(".strip").get_property("naturalWidth") == fixed.model.sizes[0]

    assert browser.texts("#stages tbody th") == [
        "statistics",
        "spectrum",
        "average",
        "standardise",
        *last_stages,
        "in all",
    ]
    *stages, total = (float(text.removesuffix(" \u00b5s")) for text in browser.texts("#stages td[data-title=pico]"))
    assert sum(stages) == pytest.approx(total, abs=3)

    samples = read_test_data(hums / "all", fixed.model)
    is_alarm = fixed.run(fixed.encode(samples.x)).argmax(axis=1) == fixed.output_count - 1
    for label, remark, bars in zip(
        browser.texts("#alarms .name"), browser.texts("#alarms .name + *"), browser.all(".histogram"), strict=True
    ):
        share = is_alarm[samples.y == label].mean()
        assert remark.startswith(f"{share:.1%} of")
        assert bool(bars.find_elements("css selector", ".beyond[style]")) == (share > 0)
    assert tiles(browser)["Alarms" if "anomaly" in training else "Caught"][0] == "100.0%"  # odd may be no fault
    browser.look(340)
    assert not browser.scrolls_sideways()


def test_a_model_without_samples_says_so(browser, digits_folder, tmp_path, mlptool_in):
    mlptool.load(digits_folder / "model.npz").save(tmp_path / "model.npz")
    assert open_report(browser, tmp_path, mlptool_in)["fixed_accuracy"] is None
    assert "--data" in browser.one(".warning").text


def test_another_file_is_not_overwritten(digits_folder, tmp_path, mlptool_in):
    (tmp_path / "mine.html").write_text("<p>mine</p>")
    mlptool_in(digits_folder, "report", "-o", tmp_path / "mine.html", status=1)
    assert (tmp_path / "mine.html").read_text() == "<p>mine</p>"


@pytest.mark.built_sizes
def test_its_figures_are_those_of_the_other_commands(browser, hums, mlptool_in):
    def facts(*words):
        return json.loads(mlptool_in(hums, *words, "--json").stdout)

    facts("train", "known", "--window", 32, "--sample-rate", 1000, "--features", "statistics,spectrum", "--epochs", 5)
    exported, scored, timed = (
        facts("export", "--core", "m4"),
        facts("evaluate"),
        facts("bench", "--board", "virtual-m4"),
    )
    open_report(browser, hums, mlptool_in)
    shown = dict(zip(browser.texts(".tiles .card > :nth-child(3)"), browser.texts(".tiles .figure"), strict=True))
    assert shown["in fixed point"] == f"{scored['accuracy']:.2%}" == f"{exported['fixed_accuracy']:.2%}"
    assert shown["in Q15"] == f"{exported['parameter_bytes']:,} B"
    assert list(map(int, browser.texts("#confusion td"))) == np.ravel(scored["confusion"]).tolist()
    assert tiles(browser)["Events found once"][1].startswith(f"{scored['events']['once']} of ")
    row = list(BOARDS).index("virtual-m4")
    time, busy = (browser.texts(f"#boards td[data-title='{title}']")[row] for title in ("time", "keeps up"))
    for size, title in ("flash_bytes", "flash, KiB"), ("ram_bytes", "RAM, KiB"):
        assert exported[size] == timed[size]
        assert browser.texts(f"#boards td[data-title='{title}']")[row].startswith(f"{timed[size] / 1024:.1f} of")
    assert exported["stream"]["ram_bytes"] == timed["stream"]["ram_bytes"]
    assert float(time.removesuffix(" \u00b5s")) == pytest.approx(timed["mean_microseconds"], rel=0.3)  # an estimate
    assert float(busy.split()[1].removesuffix("%")) == pytest.approx(100 * timed["busy_share"], rel=0.3)
    sizes = [float(span.value_of_css_property("flex-grow")) for span in browser.all(".branches span")]
    assert sum(sizes) == browser.one(".strip").get_property("naturalWidth")
    assert [text.split(":")[0] for text in browser.texts(".groups li")] == ["left", "right"] * 2


def test_it_hides_paths_and_tells_of_an_export_that_is_missing_or_would_be_refused(tmp_path, mlptool_in):
    x = np.random.default_rng(0).normal(size=(400, 12))
    for name, rows in ("d.csv", x[:300]), ("new.csv", x[300:]):
        table = np.c_[rows, rows @ 0.7 ** np.arange(12) > 0]
        table[0, -1] = 1 - table[0, -1]
        np.savetxt(tmp_path / name, table, "%.4g", ",", header="a,b,c,d,e,f,g,h,i,j,k,l,label", comments="")
    mlptool_in(tmp_path, "train", tmp_path / "d.csv", "--epochs", 30, "--hidden", 2)
    mlptool_in(tmp_path, "report", "--build", "nope", status=1)
    for form in "q15", "q4":
        mlptool_in(tmp_path, "report", "--data", tmp_path / "new.csv", "--format", form)
        page = (tmp_path / "report.html").read_text(encoding="utf-8").replace("<wbr>", "")
        assert "new.csv, row" in page and tmp_path.name not in page
        mlptool_in(tmp_path, "export", f"--{form}", "--data", "new.csv", status=int('id="refusal"' in page))
    assert 'id="refusal"' in page
