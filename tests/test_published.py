"""Answers that others have published, to the digits that they printed."""

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose
from reference import SOLVERS, checked_fit

pytestmark = pytest.mark.parametrize("solver", SOLVERS)


@pytest.mark.parametrize(
    ("ddof", "score", "recovery"), [(1, 1.481274, -1.047419), (0, 1.496313, -1.058053)]
)
def test_the_machine_learning_course(shared_data, solver, ddof, score, recovery):
    X = scipy.io.loadmat(shared_data("ex7data1.mat"))["X"]
    model = checked_fit(X, 1, scale=True, ddof=ddof, solver=solver)
    assert_allclose(model.components, [[0.707107, 0.707107]], rtol=0, atol=5e-7)
    # The course's component points the other way.
    first = model.project(X[0])
    assert_allclose(first, [-score], rtol=0, atol=5e-7)
    assert_allclose((model.recover(first) - model.mean) / model.scale, recovery, rtol=0, atol=5e-7)


def test_prcomp_on_us_arrests(shared_data, solver):
    X = np.loadtxt(shared_data("USArrests.csv"), delimiter=",", skiprows=1, usecols=range(1, 5))
    deviations = [1.5748783, 0.9948694, 0.5971291, 0.4164494]
    rotation = [
        [-0.5358995, 0.4181809, -0.3412327, 0.64922780],
        [-0.5831836, 0.1879856, -0.2681484, -0.74340748],
        [-0.2781909, -0.8728062, -0.3780158, 0.13387773],
        [-0.5434321, -0.1673186, 0.8177779, 0.08902432],
    ]
    alabama = [-0.9756604, 1.1220012, -0.4398037, 0.1546966]
    signs = np.array([-1, -1, 1, -1])
    model = checked_fit(X, scale=True, solver=solver)
    assert_allclose(np.sqrt(model.explained_variance), deviations, rtol=0, atol=5e-8)
    assert_allclose(model.components.T * signs, rotation, rtol=0, atol=5e-8)
    assert_allclose(model.project(X[0]) * signs, alabama, rtol=0, atol=5e-8)


@pytest.mark.parametrize(("scale", "count"), [(True, 241), (False, 240)])
def test_how_many_eigenfaces_keep_99_percent(shared_data, solver, scale, count):
    X = scipy.io.loadmat(shared_data("ORL_32x32.mat"))["X"]
    assert checked_fit(X, variance=0.99, scale=scale, solver=solver).n_components == count
