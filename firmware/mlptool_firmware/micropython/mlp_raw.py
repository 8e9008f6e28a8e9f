# The readings themselves, for when they stand beside other features.
from mlp_move import copy


def run(stage, inputs, outputs, scratch):
    copy(inputs, 0, outputs, 0, stage.count)
