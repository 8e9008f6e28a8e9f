# Scales each feature to zero mean and one standard deviation. It follows features/stages/standardise.py.
_HIGHEST = 2047
_GAIN_BITS = 8


def _scale(inputs: ptr16, outputs: ptr16, centres: ptr16, gains: ptr16, count: int):
    for i in range(count):
        value = (inputs[i] - centres[i]) * gains[i] >> _GAIN_BITS
        outputs[i] = _HIGHEST if value > _HIGHEST else -1 - _HIGHEST if value < -1 - _HIGHEST else value


def run(stage, inputs, outputs, scratch):
    _scale(inputs, outputs, stage.centres, stage.gains, stage.count)
