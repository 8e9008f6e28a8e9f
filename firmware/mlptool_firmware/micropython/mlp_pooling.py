# The mean and the maximum over time. It follows program/pooling.py.
_SHARE_BITS = 15


def run(stage, inputs, outputs, scratch):
    for i in range(stage.width):
        total = highest = inputs[i]
        for position in range(1, stage.positions):
            value = inputs[position * stage.width + i]
            total += value
            if value > highest:
                highest = value
        if stage.mean_at >= 0:
            outputs[stage.mean_at + i] = total * stage.share + (1 << _SHARE_BITS - 1) >> _SHARE_BITS
        if stage.max_at >= 0:
            outputs[stage.max_at + i] = highest
