import base64
import http.client
import json
import re
from urllib.parse import urlsplit

import numpy as np
import pytest
from selenium.webdriver import Keys

from mlptool_trainer.data.folders import folder_name
from mlptool_trainer.data.reading import read_training_data
from support.pad import answers, drawing_pad, opened
from support.pictures import drawn, photographed


@pytest.fixture(scope="module")
def url(digits_folder):
    with drawing_pad(digits_folder, "--listen", "0") as server:
        yield server.url


@pytest.fixture
def page(browser, url):
    return opened(browser, url)


def request(url, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.read()


@pytest.mark.parametrize(("pointer", "width", "digits"), [("mouse", 1000, (0, 2, 3, 6)), ("touch", 360, (4, 7))])
def test_real_strokes_are_recognised_by_the_board(page, pointer, width, digits):
    page.look(width)
    for digit in digits:
        page.one("#clear").click()
        page.draw(digit, pointer)
        answers(page, str(digit))
    assert re.fullmatch(r"[\d,]+ µs per inference, modelled", page.one("#time").text)
    shares = [float(text.rstrip("%")) for text in page.texts(".bar > :last-child")]
    assert (np.argmax(shares), round(sum(shares))) == (digits[-1], 100)
    assert page.one("#seen").get_attribute("width") == "8"
    assert not page.scrolls_sideways()
    assert page.get_log("browser") == []


def test_a_dropped_photo_is_read_and_a_bad_file_is_explained(page, tmp_path):
    photographed(3).save(tmp_path / "three.jpg")
    page.execute_script(
        """const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(arguments[0]), c => c.charCodeAt(0))], "three.jpg"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: transfer, bubbles: true}));""",
        base64.b64encode((tmp_path / "three.jpg").read_bytes()).decode(),
    )
    answers(page, "3")
    (tmp_path / "letter.png").write_text("Dear reader")
    page.one("#file").send_keys(str(tmp_path / "letter.png"))
    page.until(lambda: "cannot be read as an image" in page.one("#unreadable").text)
    assert (page.one("#answer").text, page.one("#time").text) == ("\u2013", "")


def test_a_plain_line_is_a_one(page):
    upright, small, leaning = [(0.5, 0), (0.5, 1)], [(0.1, 0.1), (0.1, 0.5)], [(0.58, 0.1), (0.45, 0.9)]
    for stroke in (upright, small, leaning):
        page.one("#clear").click()
        page.draw([stroke])
        answers(page, "1")


def test_clearing_and_opening_a_file_can_be_undone(page, tmp_path):
    photographed(3).save(tmp_path / "three.png")
    page.draw(4)
    page.one("#file").send_keys(str(tmp_path / "three.png"))
    answers(page, "3")
    page.one("body").send_keys(Keys.ESCAPE, Keys.ESCAPE)
    answers(page, "\u2013")
    page.one("#undo").click()
    answers(page, "3")
    page.one("body").send_keys(Keys.CONTROL, "z")
    answers(page, "4")
    page.one("#clear").click()
    page.one("#undo").click()
    answers(page, "4")


def test_a_drawing_is_saved_where_train_reads_it(page, digits_folder):
    page.draw(2)
    answers(page, "2")
    for label in "72":  # a slip, then the right one
        page.all("#labels button")[int(label)].click()
        page.until(lambda label=label: re.search(rf"drawings.{label}.drawn", page.one("#saved").text))
    assert read_training_data(digits_folder / "drawings")[0].y.tolist() == [2]
    page.draw(1)
    assert page.one("#saved").text == ""


def test_a_tiff_leaves_a_mark_and_undo_works_with_caps_lock(page, tmp_path):
    photographed(3).save(tmp_path / "three.tiff")
    page.one("#file").send_keys(str(tmp_path / "three.tiff"))
    answers(page, "3")
    has_ink = "return pad.getContext('2d').getImageData(0, 0, pad.width, pad.height).data.some(shade => shade < 200)"
    page.until(lambda: page.execute_script(has_ink))
    page.execute_script("document.dispatchEvent(new KeyboardEvent('keydown', {key: 'Z', ctrlKey: true}))")
    answers(page, "\u2013")


def test_quick_presses_are_sent_in_order_and_a_failure_to_forget_is_told(page):
    page.draw(2)
    answers(page, "2")
    page.execute_script(
        """const send = fetch;
        window.arrived = [];
        window.fetch = async (address, options) => {
            if (address.startsWith("forget")) throw new TypeError();
            const label = new URL(address, location).searchParams.get("label");
            if (!label) return send(address, options);
            await new Promise((resolve) => setTimeout(resolve, label === "7" ? 300 : 0));
            arrived.push(label);
            return new Response(JSON.stringify({saved: label}));
        };
        for (const id of [7, 2]) labels.children[id].click();
        forget.click();"""
    )
    page.until(lambda: page.one("#unsaved").text)
    assert page.execute_script("return arrived") == ["7", "2"]


def test_any_label_can_be_a_folder(tmp_path):
    labels = ["../up", "a/b", "CON", "a", "A", ".hidden", "50%25", " x ", "水", "readme", "train", "test"]
    for label in labels:
        (tmp_path / folder_name(label, labels)).mkdir()
        drawn(1).save(tmp_path / folder_name(label, labels) / "1.png")
    assert len({path.name.casefold() for path in tmp_path.iterdir()}) == len(labels)
    assert sorted(read_training_data(tmp_path)[0].y) == sorted(labels)


def test_only_its_own_page_is_answered(url, digits_folder):
    port = urlsplit(url).port
    assert urlsplit(url).hostname == "127.0.0.1"
    assert request(url, "GET", "/", Host=f"localhost:{port}")[0] == 200
    assert request(url, "GET", "/", Host=f"other.example:{port}")[0] == 403
    assert request(url, "GET", "/state", Sec_Fetch_Site="cross-site")[0] == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert request(url, "POST", "/save", b"", Origin=origin)[0] == 403
    assert request(url, "GET", "/pad.py")[0] == 404
    assert request(url, "POST", "/answer", Content_Length="999999999")[0] == 413
    assert request(url, "POST", "/save?run=earlier&label=1", b"")[0] == 409
    run = json.loads(request(url, "GET", "/state")[1])["run"]
    status, body = request(url, "POST", f"/save?run={run}&label=10", b"")
    assert (status, json.loads(body)) == (422, {"error": "The model has no such label."})


def test_a_model_of_tables_is_refused(tmp_path, mlptool_in):
    (tmp_path / "xor.csv").write_text("0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    mlptool_in(tmp_path, "train", "xor.csv")
    mlptool_in(tmp_path, "export")
    assert "classifies images" in mlptool_in(tmp_path, "draw", status=1).output
