"""The loss kernel against the definition of log loss, and against finite differences."""

import numpy as np
import pytest
from scipy.special import log_softmax

from deciban.kernels.loss import expansion
from deciban.kernels.scores import joint, normalise
from deciban.training.fitting import newton


def problem(rows, count, width, biases):
    """The kernel's arguments and a point. No candidate is so unlikely that the curvature leaves it out."""
    random = np.random.default_rng(width)
    channels = random.normal(size=(rows, count, width)).astype(np.float32)
    candidates = random.permuted(np.tile(np.arange(6, dtype=np.int32), (rows, 1)), axis=1)[:, :count].copy()
    row_weights = random.choice([0, 0.5, 1, 3], rows)
    arguments = channels, candidates, random.uniform(-0.3, 0.3, (rows, count)), row_weights
    return arguments, random.uniform(-0.2, 0.2, width + biases)


def log_loss(channels, candidates, offsets, row_weights, point):
    weights, biases = np.split(point, [channels.shape[2]])
    scores = channels @ weights + offsets + (biases[candidates] if len(biases) else 0)
    return -row_weights @ log_softmax(scores, axis=1)[:, 0]


def test_a_fit_in_parts_is_the_same_on_any_threads(monkeypatch):
    arguments, start = problem(500, 4, 9, 6)
    fitting = newton.Problem(*arguments), newton.Quadratic.flat(start), start, np.zeros(len(start), bool)
    whole = newton.fit(*fitting, 1)
    monkeypatch.setattr(newton, "PART", 100)
    one, three = newton.fit(*fitting, 1), newton.fit(*fitting, 3)
    assert one.point.tolist() == three.point.tolist()
    np.testing.assert_allclose(one.point, whole.point, atol=1e-5)


@pytest.mark.parametrize("biases", [0, 6])
@pytest.mark.parametrize(
    ("rows", "count", "width"), [(0, 2, 3), (9, 1, 1), (40, 2, 8), (40, 6, 19), (3000, 5, 3)]
)
def test_loss_gradient_and_curvature(rows, count, width, biases):
    arguments, point = problem(rows, count, width, biases)
    loss, gradient, curvature = expansion(*arguments, point)
    assert loss == pytest.approx(log_loss(*arguments, point), rel=1e-6)
    for at, step in enumerate(1e-2 * np.eye(len(point))):
        slope = (log_loss(*arguments, point + step) - log_loss(*arguments, point - step)) / 2e-2
        assert gradient[at] == pytest.approx(slope, abs=1e-4 * rows)
        bend = (expansion(*arguments, point + step)[1] - expansion(*arguments, point - step)[1]) / 2e-2
        np.testing.assert_allclose(curvature[at], bend, atol=2e-4 * rows)


def test_extreme_weights_give_a_finite_loss():
    arguments, point = problem(40, 6, 19, 6)
    loss, gradient, curvature = expansion(*arguments, point * 1e4)
    assert loss == pytest.approx(log_loss(*arguments, point * 1e4), rel=1e-5)
    assert np.isfinite(gradient).all() and np.isfinite(curvature).all()


@pytest.mark.parametrize("logs", [False, True])
def test_scores_become_probabilities(logs):
    evidence = np.array([[-1e5, -1e5 - 1], [-np.inf, 3], [-np.inf, -np.inf]])
    scores = joint(
        evidence, np.array([True, False, True]), np.array([[0.0, 0.0], [0.0, 1.0]]), np.array([1, 0])
    )
    assert normalise(scores, logs) == 2
    expected = [[1 / (1 + np.e**2), 1 / (1 + np.e**-2)], [1, 0], [np.nan, np.nan]]
    np.testing.assert_allclose(np.exp(scores) if logs else scores, expected)
