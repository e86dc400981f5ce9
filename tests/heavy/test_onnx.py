"""skl2onnx converts the estimators, and onnxruntime serves what they give."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import skl2onnx
from eigenpca.sklearn import PCA, IncrementalPCA, TruncatedSVD
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx.common.exceptions import MissingShapeCalculator
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

X, Y = load_digits(return_X_y=True)
SINGLE = X.astype(np.float32)
ESTIMATORS = [PCA(5), PCA(0.8, whiten=True), IncrementalPCA(5, whiten=True), TruncatedSVD(5)]


def served(estimator, rows):
    graph = skl2onnx.to_onnx(estimator, rows[:1])
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})[0]


@pytest.mark.parametrize(("dtype", "atol"), [("f4", 1e-4), ("f8", 1e-11), ("i8", 1e-4)])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_alone(estimator, dtype, atol):
    rows = X.astype(dtype)
    fitted = clone(estimator).fit(rows)
    scores = served(fitted, rows)
    assert scores.dtype == (np.float64 if dtype == "f8" else np.float32)
    assert_allclose(scores, fitted.transform(rows), rtol=0, atol=atol)


def test_within_other_estimators():
    steps = make_pipeline(
        make_column_transformer((TruncatedSVD(6), list(range(30))), remainder=StandardScaler()),
        make_union(PCA(3), IncrementalPCA(4, whiten=True)),
        Ridge(),
    )
    search = GridSearchCV(steps, {"ridge__alpha": [1]}, cv=2).fit(SINGLE, Y)
    assert_allclose(served(search, SINGLE).ravel(), search.predict(SINGLE), atol=1e-4)


def test_a_whitened_null_component_is_zero():
    pca = PCA(whiten=True).fit(SINGLE)
    scores = served(pca, SINGLE + 1)
    assert_array_equal(scores[:, -3:], 0)
    assert_allclose(scores, pca.transform(SINGLE + 1), atol=1e-3)


def test_a_large_mean_costs_no_digits():
    rows = SINGLE + 1e6
    pca = PCA(5).fit(rows)
    assert_allclose(served(pca, rows), PCA(5).fit_transform(X), atol=1e-3)


def test_edits_and_a_stream_that_is_not_yet_decomposed():
    pca = PCA(5).partial_fit(X)
    scores = served(pca, X)
    assert_allclose(scores, PCA(5).fit_transform(X), atol=1e-7)
    pca.components_ = -pca.components_[:2]
    assert_allclose(served(pca, X), -scores[:, :2], atol=1e-11)


def test_what_cannot_be_converted_is_refused():
    class Squared(PCA):
        def transform(self, X):
            return super().transform(X) ** 2

    with pytest.raises(MissingShapeCalculator):
        served(Squared(2).fit(X), X)
    with pytest.raises(NotFittedError):
        served(PCA(2), X)


def test_skl2onnx_is_imported_by_its_user_alone():
    script = (
        "import sys; from eigenpca.sklearn import PCA;"
        "dir(PCA().fit([[1, 2], [3, 5]])); sys.exit('skl2onnx' in sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", script]) == 0
