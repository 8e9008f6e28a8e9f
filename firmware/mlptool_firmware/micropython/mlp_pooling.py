# The mean and the maximum over time. It follows program/pooling.py.
_SHARE_BITS = 15


def _pool(inputs: ptr16, outputs: ptr16, positions: int, width: int, share: int, mean_at: int, max_at: int):
    for i in range(width):
        total = highest = inputs[i]
        for position in range(1, positions):
            value = inputs[position * width + i]
            total += value
            if value > highest:
                highest = value
        if mean_at >= 0:
            outputs[mean_at + i] = total * share + (1 << _SHARE_BITS - 1) >> _SHARE_BITS
        if max_at >= 0:
            outputs[max_at + i] = highest


def run(stage, inputs, outputs, scratch):
    _pool(inputs, outputs, stage.positions, stage.width, stage.share, stage.mean_at, stage.max_at)
