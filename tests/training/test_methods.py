"""Each method's arithmetic, against values worked out by hand and against a plain loop."""

import numpy as np
import pytest

from mlptool_trainer.learning.feed import Feed
from mlptool_trainer.learning.network import Network, Objective, draw_weights
from mlptool_trainer.learning.online import BLOCK, OnlineBackprop
from mlptool_trainer.learning.optimizers import Adam, BatchBackprop, Rprop
from mlptool_trainer.learning.quantization_grid import QuantizationGrid
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.targets import Targets
from mlptool_trainer.model.activations import Activation


def feed_of(network, x, targets):
    x = np.array(x, float)
    scaling = np.ones(x.shape[1]), np.zeros(x.shape[1])
    return Feed(x, scaling, Targets(np.array(targets, float).T.copy(), np.arange(len(x))), network)


@pytest.fixture
def line():
    """y = 0.5 x + 0 on the samples (1, 1) and (2, 0). The errors are -0.5 and 1; the mean gradient is (0.75, 0.25)."""
    network = Network((1, 1), [Activation("identity")], Objective("squared"), dtype=np.float64)
    network.parameters[:] = 0.5, 0
    return network, QuantizationGrid(network, "q15"), feed_of(network, [[1], [2]], [[1], [0]])


def test_batch_backprop(line):
    network, grid, feed = line
    method = BatchBackprop(network, grid, Settings(rate=0.1, momentum=0.5))
    assert method.epoch(feed) == pytest.approx(1.25)
    assert network.parameters == pytest.approx([0.425, -0.025])
    method.epoch(feed)  # errors -0.6 and 0.825, gradient (0.525, 0.1125)
    assert network.parameters == pytest.approx([0.425 - 0.0375 - 0.0525, -0.025 - 0.0125 - 0.01125])


def test_online_backprop(line):
    network, grid, feed = line
    OnlineBackprop(network, grid, Settings(rate=0.1, momentum=0.5, shuffle=False), None).epoch(feed)
    # The first sample changes both by 0.05. The second's error is then 1.15.
    assert network.parameters == pytest.approx([0.55 + 0.025 - 0.23, 0.05 + 0.025 - 0.115])


def test_rprop_grows_its_step_and_rests_on_a_flip(line):
    network, grid, feed = line
    method = Rprop(network, grid, Settings())
    method.epoch(feed)
    assert network.parameters == pytest.approx([0.4, -0.1])
    method.epoch(feed)  # errors -0.7 and 0.7: the weight's gradient holds, the bias has none
    assert network.parameters[0] == pytest.approx(0.28)
    network.parameters[:] = 0.28, -0.3  # errors -1.02 and 0.26: the weight's gradient flips
    method.epoch(feed)
    assert network.parameters[0] == pytest.approx(0.28)
    method.epoch(feed)
    assert network.parameters[0] == pytest.approx(0.34)


def test_rprop_keeps_its_step_within_bounds(line):
    network, grid, feed = line
    method = Rprop(network, grid, Settings(step_start=0.01, step_max=0.011))
    method.epoch(feed)
    method.epoch(feed)
    assert network.parameters[0] == pytest.approx(0.5 - 0.01 - 0.011)


def test_adam(line):
    network, grid, feed = line
    method = Adam(network, grid, Settings(rate=0.1, weight_decay=0.2, shuffle=False), 2, None)
    method.epoch(feed)  # the first step is the rate itself, after the decay
    assert network.parameters == pytest.approx([0.5 * 0.98 - 0.1, -0.1])
    method.epoch(feed)  # errors -0.71 and 0.68, so the weight's gradient is 0.325; the rate has halved
    mean, square = (0.09 * 0.75 + 0.1 * 0.325) / 0.19, (0.0099 * 0.75**2 + 0.01 * 0.325**2) / 0.0199
    assert network.parameters[0] == pytest.approx(0.39 * 0.99 - 0.05 * mean / square**0.5)


@pytest.mark.parametrize("momentum", [0, 0.1, 0.8])
@pytest.mark.parametrize("hidden", [(), (5,), (5, 4)])
@pytest.mark.parametrize(
    ("inner", "last", "loss", "bias"),
    [
        ("sigmoid", "sigmoid", "squared", False),
        ("symmetric-sigmoid", "symmetric-sigmoid", "squared", True),
        ("relu", "identity", "cross-entropy", True),
        ("gaussian", "tanh", "squared", True),
    ],
)
def test_blocked_online_backprop_equals_the_plain_loop(inner, last, loss, bias, hidden, momentum):
    random, count = np.random.default_rng(0), 2 * BLOCK + 7
    activations = [Activation.named(inner)] * len(hidden) + [Activation.named(last)]
    fast, plain = (Network((6, *hidden, 3), activations, Objective(loss), bias, np.float64) for _ in range(2))
    draw_weights(fast, "uniform", random)
    plain.parameters[:] = fast.parameters
    x, targets = random.normal(size=(count, 6)), np.eye(3)[random.integers(3, size=count)]
    method = OnlineBackprop(
        fast, QuantizationGrid(fast, "q15"), Settings(rate=0.02, momentum=momentum, shuffle=False), random
    )
    change = 0
    for _ in range(2):
        error = 0
        for sample in feed_of(plain, x, targets).batches(1):
            error += plain.backpropagate(*sample)
            change = momentum * change - 0.02 * plain.gradient
            plain.parameters += change
        assert method.epoch(feed_of(fast, x, targets)) == pytest.approx(error)
    np.testing.assert_allclose(fast.parameters, plain.parameters, atol=1e-9)


def test_starts():
    network = Network((30, 20, 10), [Activation("tanh")] * 2, Objective("squared"))
    hidden, last = network.weights
    draw_weights(network, "uniform", np.random.default_rng(0))
    assert 0.49 < np.abs(network.parameters).max() <= 0.5
    draw_weights(network, "glorot", np.random.default_rng(0))
    assert np.abs(hidden).max() == pytest.approx((6 / 50) ** 0.5, rel=0.02)

    draw_weights(network, "nguyen-widrow", np.random.default_rng(0))
    random = np.random.default_rng(0)
    drawn = random.uniform(-1, 1, hidden.shape)
    drawn /= np.abs(drawn[:, :30]).sum(axis=1, keepdims=True)
    drawn[:, 30] *= [0.7 * 30 ** (1 / 19) * (2 * k / 20 - 1) for k in range(20)]
    np.testing.assert_allclose(hidden, drawn, atol=1e-6)
    np.testing.assert_allclose(last, random.uniform(-1, 1, last.shape), atol=1e-6)
