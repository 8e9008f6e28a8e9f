# The mean of each of a frame's results over all frames. It follows features/stages/average.py.
_SHARE_BITS = 15


def _average(inputs: ptr16, outputs: ptr16, frames: int, width: int, share: int):
    for i in range(width):
        total = 0
        for frame in range(frames):
            total += inputs[frame * width + i]
        outputs[i] = total * share >> _SHARE_BITS


def run(stage, inputs, outputs, scratch):
    _average(inputs, outputs, stage.frames, stage.width, stage.share)
