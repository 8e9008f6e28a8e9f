import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlptool_trainer.features.stages.slices import DEEPEST, MOST_INPUTS, MOST_SLICES, POINTS, SlicesStage
from support.feature_models import (
    check_in_micropython,
    check_on_core,
    check_under_sanitizers,
    hard_signals,
    stage_model,
)
from support.sizes import check_sizes

USUAL = SlicesStage.over(61, 16, 8)


def event(start, frames=20, level=500, floor=0):
    """Its loud band moves up by one in each frame."""
    levels = np.full((USUAL.frames, USUAL.width), floor)
    levels[start + np.arange(frames), np.arange(frames) * USUAL.width // frames] = level
    return levels.reshape(1, -1).astype(np.int16)


def inputs_for(stage):
    random = np.random.default_rng(0)
    ends = np.zeros((2, stage.inputs), int)
    ends[0, : stage.width] = ends[1, -stage.width :] = 300
    half = np.where(np.arange(stage.inputs) < stage.inputs // 2, 32767, -32768)
    likely = random.integers(200, 500, (3, stage.inputs))
    return np.vstack([hard_signals(stage.inputs), ends, half, likely]).astype(np.int16)


@given(start=st.integers(0, 41), level=st.integers(-30000, 30000))
def test_neither_place_nor_level_matters(start, level):
    moved = USUAL.run(event(start, 16, level, level - 400)).reshape(USUAL.slices, USUAL.width)
    assert (moved.argmax(axis=1) // 2 == np.arange(USUAL.slices)).all()
    assert np.array_equal(moved.ravel(), USUAL.run(event(start, 16))[0])


def test_a_steady_sound_fills_every_slice():
    assert (USUAL.run(np.full((1, USUAL.inputs), 77, np.int16)) == POINTS * DEEPEST).all()


@pytest.mark.parametrize("shape", [(61, 16, 8), (1, 1, 1), (3, 5, 3, True), (1024, MOST_INPUTS // 1024, MOST_SLICES)])
def test_nothing_overflows(shape, tmp_path):
    stage = SlicesStage.over(*shape)
    check_under_sanitizers(stage_model(stage), inputs_for(stage), tmp_path)


@pytest.mark.parametrize("core", ["m0plus", "m4", "rv32", "avr"])
def test_every_core_gives_the_same_integers(core, tmp_path):
    stage = SlicesStage.over(15, 6, 4, keeps_level=True)
    check_sizes(check_on_core(fixed := stage_model(stage), inputs_for(stage), core, tmp_path), fixed, core)


def test_micropython_gives_the_same_integers(tmp_path):
    stage = SlicesStage.over(15, 6, 4, keeps_level=True)
    check_in_micropython(stage_model(stage), inputs_for(stage), tmp_path)


@pytest.mark.parametrize("fields", [(10, 4, 11, 3276), (10, 4, 4, 3277), (1024, 17, 4, 32), (10, 0, 4, 3276)])
def test_unsafe_fields_are_refused(fields):
    with pytest.raises(ValueError, match=r"share|too many"):
        SlicesStage(*fields, keeps_level=0)
