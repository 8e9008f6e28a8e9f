"""The pad while its server and its board come and go."""

import signal
import socket
import threading
from contextlib import suppress

import mlptool
from mlptool.board import devices
from mlptool.link.wire import open_port
from support.faulty_board import FaultyBoard
from support.pad import answers, drawing_pad, opened, press
from support.pictures import drawn


def is_lost(page, words):
    page.until(lambda: words in page.one("#status").text and page.all("#status.lost") and page.all("#result.stale"))


def test_an_open_page_follows_the_server_to_another_model(browser, digits_folder, tmp_path, mlptool_in):
    mlptool_in(tmp_path, "export", digits_folder / "model.npz")
    with drawing_pad(tmp_path) as first:
        opened(browser, first.url).draw(0)
        answers(browser, "0")
        press(browser, "0")
        first.send_signal(signal.SIGSTOP)
        is_lost(browser, "not answering")
        first.send_signal(signal.SIGCONT)
        answers(browser, "0")

        for label, digit in {"line": 1, "ring": 0}.items():
            (tmp_path / "shapes" / label).mkdir(parents=True)
            for pen in range(4, 20, 2):
                drawn(digit, pen=pen).save(tmp_path / "shapes" / label / f"{pen}.png")
        mlptool_in(tmp_path, "train", "shapes", "--epochs", 30, "--size", "12x12")
        mlptool_in(tmp_path, "export")
        browser.until(lambda: "Another model" in browser.one("#notice").text)
    is_lost(browser, "has stopped")
    assert "has stopped" in press(browser, "1")

    with drawing_pad(tmp_path) as second:
        assert second.url == first.url
        answers(browser, "ring")
        assert browser.texts("#labels button") == ["line", "ring"]
        assert browser.texts(".bar.best > :first-child") == ["ring"]
        assert browser.texts("#saved, .problem") == [""] * 4
        press(browser, "ring")
        assert sorted(path.parent.name for path in tmp_path.glob("drawings/*/*.png")) == ["0", "ring"]
        browser.until(lambda: "drawings of 0, which this model does not know" in browser.one("#advice").text)


class Cable:
    """A virtual board behind a socket. It hangs up while the cable is out, and a frozen board says nothing."""

    def __init__(self, board_url):
        self.board_url, self.plugged, self.frozen = board_url, True, False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"socket://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with suppress(OSError):
            while True:
                with (
                    self.listener.accept()[0] as host,
                    suppress(ConnectionError),
                    open_port(self.board_url, 115200) as board,
                ):
                    while self.plugged and (data := host.recv(4096)) and self.plugged:
                        if not self.frozen:
                            board.write(data)
                            host.sendall(board.read(board.in_waiting))


def test_it_notices_by_itself_that_the_board_has_gone_and_teaches_it_again(
    browser, digits_folder, tmp_path, mlptool_in
):
    mlptool_in(tmp_path, "export", digits_folder / "model.npz", "--learn")
    cable = Cable(mlptool.flash(tmp_path / "build").port)
    with cable.listener, drawing_pad(tmp_path, "--port", cable.url, "--listen", "0") as server:
        opened(browser, server.url).draw(0)
        answers(browser, "0")
        press(browser, "6")
        answers(browser, "6")

        cable.plugged = False
        is_lost(browser, "unplugged")
        assert "Errno" not in browser.one("body").text
        cable.plugged = True
        answers(browser, "6")
        assert browser.one("#unreadable").text == ""

        cable.frozen = True
        is_lost(browser, "not answering")
        browser.one("#clear").click()
        browser.draw(4)
        assert browser.one("#answer").text == "\u2013"


def test_a_serial_board_is_unplugged_and_returns(browser, digits_folder, tmp_path, mlptool_in, monkeypatch):
    monkeypatch.setattr(devices, "usb_ports", list)
    mlptool_in(tmp_path, "export", digits_folder / "model.npz")
    with (
        FaultyBoard(mlptool.flash(tmp_path / "build").image, tmp_path / "ttyACM0") as board,
        mlptool.draw(tmp_path / "build", port=str(board.port), save_to=tmp_path / "drawings", listen=0) as pad,
    ):
        opened(browser, pad.url).draw(0)
        answers(browser, "0")
        board.unplug()
        is_lost(browser, "")
        browser.one("#clear").click()
        browser.draw(4)
        assert browser.one("#answer").text == "\u2013"
        board.plug_in()
        answers(browser, "4")
