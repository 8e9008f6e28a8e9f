"""What becomes of a drawing that is given a label."""

import shlex
from pathlib import Path

import pytest

import mlptool
from mlptool.board.flash_record import remember
from mlptool.workflows.shared.command_lines import flash_command, training_commands
from mlptool_export.emit.folder import load_export
from support.pad import answers, drawing_pad, opened, press
from support.pictures import drawn

SCRIBBLE = [[(0, 0), (1, 1), (1, 0), (0, 1), (0, 0), (1, 0)], [(0, 1), (1, 1)], [(0, 0.5), (1, 0.5)]]


def paste_commands(page, folder, mlptool_in):
    """All but the last, which starts `draw` again; it is returned with what training said."""
    *commands, last = page.until(lambda: page.one("#commands").text).splitlines()
    outputs = [mlptool_in(folder, *shlex.split(command)[1:]).output for command in commands]
    return last, outputs[0]


def test_a_label_teaches_the_board_and_the_commands_retrain_this_very_model(browser, tmp_path, mlptool_in):
    mlptool_in(tmp_path, "train", "--reject", "--epochs", 60, "--hidden", 24, "-o", "my net.npz")
    exporting = ["--q7", "--learn", "--name", "pen", "--canvas", "64x48", "-o", "out"]
    mlptool_in(tmp_path, "export", "my net.npz", *exporting)
    before = load_export(tmp_path / "out")
    (tmp_path / "my ink").write_text("in the way")
    with drawing_pad(tmp_path, "--build", "out", "--save-to", "my ink/new", "--listen", "0") as server:
        page = opened(browser, server.url)
        page.draw(SCRIBBLE)
        answers(page, "unknown")
        assert "my ink is a file, where a folder is needed" in press(page, "unknown")
        assert page.one("#commands").text == ""
        (tmp_path / "my ink").unlink()
        page.one("#undo").click()
        answers(page, "unknown")
        assert "cannot be taught" in press(page, "unknown")

        page.one("#clear").click()
        page.draw(3)
        answers(page, "3")
        for label in "59":  # the second takes back the first
            assert press(page, label).endswith("as a lesson.")
            answers(page, label)
            page.until(lambda: "1 lesson," in page.one("#lessons").text)
            assert page.one("#unreadable").text == ""
        page.one("#forget").click()
        answers(page, "3")
        last, said = paste_commands(page, tmp_path, mlptool_in)

    assert last == "mlptool draw --build out --save-to 'my ink/new' --listen 0"
    assert "Added 2 samples" in said
    after = load_export(tmp_path / "out")
    assert after.fixed.fingerprint != before.fixed.fingerprint
    assert (after.name, after.fixed.title, after.canvas) == ("pen", "64-24-11 in Q7", "64x48")
    assert after.fixed.learning
    assert after.fixed.model.output_names[-1] == "unknown"


def test_an_anomaly_model_learns_what_is_normal(browser, tmp_path, mlptool_in):
    (tmp_path / "rings").mkdir()
    for pen in range(3, 23):
        drawn(0, size=100 + 5 * pen, pen=pen).save(tmp_path / "rings" / f"ring_{pen}.png")
    mlptool_in(tmp_path, "train", "rings", "--task", "anomaly", "--size", "10x12", "--false-alarms", 0.1)
    mlptool_in(tmp_path, "export", "--learn")
    with drawing_pad(tmp_path, "--listen", "0") as server:
        page = opened(browser, server.url)
        page.draw(4)
        answers(page, "anomaly")
        press(page, "normal")
        answers(page, "normal")
        assert "Added 1 sample" in paste_commands(page, tmp_path, mlptool_in)[1]
    model = mlptool.load(tmp_path / "model.npz")
    assert (model.task.name, model.sample_format.image_shape) == ("anomaly", (12, 10))
    assert model.clusters.false_alarms == pytest.approx(0.1)


def test_no_command_is_offered_for_data_or_a_board_that_is_not_on_record(digits_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlptool.load(digits_folder / "model.npz").save("model.npz")
    mlptool.export_file()
    export = load_export("build")
    assert training_commands(export, Path("drawings")) == []
    assert flash_command(export, None) is None
    remember(export.folder, "nano", "COM7")
    assert flash_command(export, None) == "mlptool flash --board nano --port COM7"
    assert flash_command(export, "COM8") is None
