"""The micro:bit's MicroPython 1.9.2 has no const(), has 31-bit integers, and allocates where later ones do not."""

import numpy as np
import pytest

from mlptool_export.emit.folder import export
from mlptool_firmware import ROOT
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.slices import SlicesStage
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from mlptool_trainer.features.stages.strokes import StrokesStage
from support.feature_models import feature_model, signals
from support.micropython_runs import microbit, thumb_image
from support.random_models import expected_replies

STAGES = {
    "average": AverageStage.over(3, 2),
    "slices": SlicesStage.over(4, 2, 2, keeps_level=True),
    "standardise": StandardiseStage(2, np.array([5, -900], np.int16), np.array([300, 2], np.int16)),
    "statistics": StatisticsStage.of(8, 3, outline=True),
    "strokes": StrokesStage(4, 3),
}


@pytest.mark.parametrize("kind", STAGES)
def test_a_plain_stage_is_exact_with_the_heap_locked(kind):
    stage = STAGES[kind]
    inputs = np.random.default_rng(0).integers(-32768, 32768, (2, stage.inputs)).astype(np.int16)
    with microbit() as board:
        board.put(ROOT / "micropython" / f"mlp_{kind}.py")
        board.restart()
        board.run(f"from mlp_{kind} import run")
        board.run("import micropython as m\nclass S: pass")
        board.run(f"out, scratch = [0] * {stage.outputs}, [0] * {stage.micropython_scratch_words}")
        for name, value in stage.constants().items():
            board.run(f"S.{name} = {np.asarray(value).tolist()}")
        board.run("def f(x):\n m.heap_lock(); run(S, x, out, scratch); m.heap_unlock(); print(out)")
        assert [board.run(f"f({row})") for row in inputs.tolist()] == stage.run(inputs).tolist()


def test_a_stream_on_the_thumb_path(tmp_path):
    """The heap has no room for the loader beside the stream's module, so the test loads the image itself."""
    fixed = feature_model([AverageStage.over(4, 2)], window=8, channels=1, step=4, hidden=())
    export(fixed, tmp_path, target="micropython", core="m0plus")
    shape, readings = fixed.stream, signals(1, 12, 1)[0]
    (tmp_path / "image").write_bytes(image := thumb_image(tmp_path, "m0plus"))
    with microbit() as board:
        modules = (ROOT / "micropython" / f"mlp_{name}.py" for name in ("stream", "move"))
        for path in *modules, tmp_path / "mlp_thumb.py", tmp_path / "image":
            board.put(path)
        board.restart()
        board.run("from mlp_stream import Stream, array")
        board.run("import mlp_move; unpack = __import__")
        board.run("from mlp_thumb import init, run")
        board.run("import gc, micropython as m; gc.collect()")
        board.run(f"code = array('h', range({len(image) // 2}))")
        board.run("f = open('image', 'rb'); _ = f.readinto(code)")
        board.run("scores = array('h', range(3)); state = init(code, scores)")
        board.run("path, input, CHANNELS, STEP, INPUT_RANGE = 'thumb', 0, 1, 4, (-32768, 32767)")
        numbers = shape.kept_readings, shape.hop, shape.first_hop, shape.hops_in_window, shape.state_bytes
        board.run(f"s = Stream(globals(), *{numbers})")
        board.run("def f(x):\n m.heap_lock(); best = s.push(x); m.heap_unlock(); print(list(scores) + [best])")
        replies = [board.run(f"f([{value}])") for value in readings]
    windows = np.array([readings[:8], readings[4:]])
    assert [reply for reply in replies if reply[-1] >= 0] == expected_replies(fixed, windows).tolist()
