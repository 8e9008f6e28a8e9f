# A sound as a fixed number of slices, wherever it lies and however loud it is. It follows features/stages/slices.py.
_SHARE_BITS = 15
_DEEPEST = 213
_MARGIN = 16
_POINTS = 4


def _floor(levels: ptr16, count: int) -> int:
    peak = levels[0]
    for i in range(count):
        if levels[i] > peak:
            peak = levels[i]
    return peak - _DEEPEST


def _weigh_frames(levels: ptr16, weights: ptr32, frames: int, width: int, share: int, base: int) -> int:
    for frame in range(frames):
        weights[frame] = 1
    total = frames
    for band in range(width):
        heights = 0
        for frame in range(frames):
            height = levels[frame * width + band] - base
            if height > 0:
                heights += height
        usual = base + (heights * share >> _SHARE_BITS) + _MARGIN
        for frame in range(frames):
            height = levels[frame * width + band] - usual
            if height > 0:
                weights[frame] += height
                total += height
    return total


def _add_points(levels: ptr16, weights: ptr32, outputs: ptr16, slices: int, width: int, base: int, total: int):
    halves = 2 * _POINTS * slices
    frame = 0
    ahead = total - halves * weights[0]  # how far the next point lies beyond this frame's end, times `halves`
    for part in range(slices):
        for band in range(width):
            outputs[part * width + band] = 0
        for _ in range(_POINTS):
            while ahead >= 0:
                frame += 1
                ahead -= halves * weights[frame]
            for band in range(width):
                height = levels[frame * width + band] - base
                if height > 0:
                    outputs[part * width + band] += height
            ahead += 2 * total


def run(stage, inputs, outputs, scratch):
    base = _floor(inputs, stage.frames * stage.width)
    total = _weigh_frames(inputs, scratch, stage.frames, stage.width, stage.share, base)
    _add_points(inputs, scratch, outputs, stage.slices, stage.width, base, total)
    if stage.keeps_level:
        for i in range(stage.slices * stage.width):
            outputs[i] = base + outputs[i] // _POINTS
