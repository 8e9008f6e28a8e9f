# Puts what a board learns from after the scores. It follows CopyStage in program/learning.py.
def run(stage, inputs, outputs, scratch):
    for i in range(stage.count):
        outputs[i] = inputs[i]
