import math

import numpy as np
import pytest

from mlptool_trainer.learning.network import Network, Objective, activate, play, slope
from mlptool_trainer.model.activations import ACTIVATIONS, STAND_IN_GAIN, TRAINABLE, Activation

SMOOTH = [
    Activation.named(name, 0.3, 1.4) for name in TRAINABLE if name != "threshold"
] + [Activation("clip", -0.4, 0.7), Activation("gelu-tanh")]  # fmt: skip


def problem(activations, objective, bias=True):
    random = np.random.default_rng(1)
    network = Network((4, 5, 4, 3), activations, objective, bias, np.float64)
    network.parameters[:] = random.normal(0, 0.7, network.parameters.shape)
    network.weights[-1] *= 0.3
    network.weights[-1][:, -1] = 0.2  # outputs where no activation is flat
    inputs = network.inputs(6)
    inputs[:, :-1] = random.normal(size=(6, 4))
    return network, inputs, random.dirichlet(np.ones(3), 6).T


def finite_differences(network, loss):
    slopes = np.zeros_like(network.parameters)
    for index, value in enumerate(network.parameters.copy()):
        for sign in 1, -1:
            network.parameters[index] = value + sign * 1e-6
            slopes[index] += sign * loss() / 2e-6
        network.parameters[index] = value
    return slopes


@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
@pytest.mark.parametrize("last", SMOOTH, ids=lambda activation: activation.name)
@pytest.mark.parametrize("hidden", SMOOTH, ids=lambda activation: activation.name)
def test_gradient_matches_finite_differences(hidden, last, loss):
    network, inputs, targets = problem([hidden, hidden, last], Objective(loss))
    network.backpropagate(inputs, targets)
    expected = finite_differences(network, lambda: network.loss(inputs, targets))
    assert np.abs(expected).max() > 1e-4
    np.testing.assert_allclose(network.gradient, expected, atol=1e-6)


def test_sparsity_is_the_gradient_of_the_summed_relu_outputs():
    relu = Activation("relu")
    network, inputs, targets = problem([relu, relu, Activation("identity")], Objective("cross-entropy", 0.3))

    def loss():
        first = relu(network.weights[0] @ inputs.T)
        second = relu(network.weights[1][:, :-1] @ first + network.weights[1][:, -1:])
        return network.loss(inputs, targets) + 0.3 * (first.sum() + second.sum())

    network.backpropagate(inputs, targets)
    np.testing.assert_allclose(network.gradient, finite_differences(network, loss), atol=1e-6)


def test_without_biases_they_get_no_gradient():
    network, inputs, targets = problem([Activation("sigmoid")] * 3, Objective("squared"), bias=False)
    network.backpropagate(inputs, targets)
    assert all(not gradient[:, -1].any() and gradient[:, :-1].any() for gradient in network.gradients)


def test_threshold_borrows_the_slope_of_a_sigmoid():
    u = np.linspace(-3, 3, 13)
    expected = np.subtract(*(Activation("sigmoid")(STAND_IN_GAIN * (u + h)) for h in (1e-6, -1e-6))) / 2e-6
    play(slope(Activation("threshold"), u, np.zeros_like(u)))
    np.testing.assert_allclose(u, expected, atol=1e-8)


FORMULAS = {
    "identity": lambda u: u,
    "threshold": lambda u: np.where(u >= 0, 1, 0),
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "symmetric-sigmoid": lambda u: 1.7159 * (1 - np.exp(-2 / 3 * u)) / (1 + np.exp(-2 / 3 * u)),
    "tanh": np.tanh,
    "gaussian": lambda u: np.exp(-u * u),
    "relu": lambda u: np.where(u > 0, u, 0),
    "leaky-relu": lambda u: np.where(u > 0, u, 0.01 * u),
    "elu": lambda u: np.where(u > 0, u, np.exp(u) - 1),
    "gelu": lambda u: u * (1 + np.vectorize(math.erf)(u / math.sqrt(2))) / 2,
    "silu": lambda u: u / (1 + np.exp(-u)),
    "softplus": lambda u: np.log(1 + np.exp(u)),
}


@pytest.mark.parametrize("name", TRAINABLE)
def test_model_and_trainer_compute_the_textbook_formula(name):
    u, a = np.linspace(-8, 8, 33), np.zeros(33)
    play(activate(Activation.named(name), u, a))
    np.testing.assert_allclose(a, FORMULAS[name](u), atol=1e-12)
    np.testing.assert_allclose(Activation.named(name)(u), FORMULAS[name](u), atol=1e-12)


@pytest.mark.parametrize("name", [name for name in ACTIVATIONS if name != "threshold"])
def test_what_the_error_bound_takes_from_a_row_is_true(name):
    function = Activation.named(name, 1.7, 2.1)
    below, above = (function(function.kind.turns_at + side * np.linspace(0, 40, 400_001)) for side in (-1, 1))
    for rises in np.diff(below), np.diff(above):
        assert rises.min() > -1e-13 or rises.max() < 1e-13
        assert np.abs(rises).max() / 1e-4 <= function.steepest * (1 + 1e-6)
