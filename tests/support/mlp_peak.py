# The stage with state of toy_stage.py, for MicroPython.
def run(stage, inputs, outputs, scratch, state):
    for k in range(stage.count):
        state[k] = max(inputs[k], state[k] - (state[k] >> stage.decay_bits))
        outputs[k] = state[k]
