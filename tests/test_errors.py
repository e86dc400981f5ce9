"""Bad input is refused with a message that says where, and what to do."""

import eigenpca
import numpy as np
import pytest
from reference import LAYOUTS, SOLVERS, checked_fit

X = np.random.default_rng(7).standard_normal((10, 4))
NOT_FINITE = pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinite"), (-np.inf, "infinite")]
)


def spoiled(shape, cell, value, dtype=np.float64):
    rows = np.random.default_rng(8).random(shape).astype(dtype)
    rows[cell] = value
    return rows


@NOT_FINITE
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g"])
@pytest.mark.parametrize("center", [True, False])
def test_a_cell_that_is_not_finite_is_named(value, word, solver, dtype, center):
    for shape, (i, j) in [((300, 9), (0, 0)), ((300, 9), (299, 8)), ((9, 300), (4, 277))]:
        with pytest.raises(ValueError, match=rf"X\[{i}, {j}\] is {word}"):
            eigenpca.fit(spoiled(shape, (i, j), value, dtype), center=center, solver=solver)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(6000, 70), (800, 700)])
def test_the_first_bad_cell_is_named_whichever_thread_meets_one(layout, shape):
    rows = spoiled(shape, ([399, 401, -1], [65, 2, 0]), np.nan, np.float32)
    with pytest.raises(ValueError, match=r"X\[399, 65\] is NaN; drop the row.*impute"):
        eigenpca.fit(LAYOUTS[layout](rows), 2, threads=3)


@NOT_FINITE
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_row_of_no_weight_must_be_finite_too(value, word, solver):
    with pytest.raises(ValueError, match=rf"X\[2, 1\] is {word}"):
        eigenpca.fit(spoiled((5, 3), (2, 1), value), weights=[1, 1, 0, 1, 1], solver=solver)


@NOT_FINITE
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("n", [1, 5, 700])
@pytest.mark.parametrize("whiten", [True, False])
def test_project_and_recover_name_the_cell(value, word, dtype, n, whiten):
    # The bad cell meets only zeros: a constant column, and a null component.
    model = eigenpca.fit(X * [1, 1, 1, 0], whiten=whiten)
    bad = spoiled((n, 4), (-1, 3), value, dtype)
    with pytest.raises(ValueError, match=rf"X\[{n - 1}, 3\] is {word}"):
        model.truncate(2).project(bad)
    with pytest.raises(ValueError, match=rf"Z\[{n - 1}, 3\] is {word}"):
        model.recover(bad)


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), ValueError, r"X\[1, 0\] is masked"),
        ([X[0], np.ma.masked_less(X[1], 9)], ValueError, r"X\[1, 0\] is masked"),
        (X + 0j, TypeError, "complex"),
        (X.astype(str), TypeError, "text"),
        ([["1", "2"], ["3", "4"]], TypeError, "text"),
        (np.array([[1, "2"], [3, 4]], object), TypeError, r"X\[0, 1\] is '2'"),
        (np.array([[1, 2], [3j, 4]], object), TypeError, r"X\[1, 0\] is 3j"),
        ([[1, None], [3, 4]], ValueError, r"X\[0, 1\] is NaN"),
        ([[1, 10**400], [3, 4]], ValueError, "beyond float64's range"),
        (np.zeros((3, 2), "M8[s]"), TypeError, "dates"),
        (np.zeros((3, 2), "f8,f8"), TypeError, "records"),
        ([[1, 2], [3]], ValueError, "not rectangular"),
        (X[0], ValueError, r"2 dimensions.*\(4,\).*reshape\(-1, 1\)"),
        (np.zeros((5, 3, 3)), ValueError, r"2 dimensions.*\(5, 3, 3\).*each image a row"),
        (1.5, ValueError, "2 dimensions"),
        (None, TypeError, "not NoneType"),
        ({"a": [1, 2]}, TypeError, "not dict"),
        ("rows.csv", TypeError, "text"),
        (X[:0], ValueError, "no rows"),
        (X[:, :0], ValueError, "no columns"),
        (X[:1], ValueError, "1 row, too few for ddof=1.*ddof=0"),
        (X * 1e200, ValueError, "beyond float64's range"),
        (X * 1e-200, ValueError, "beyond float64's range"),
        ([[1.7e308], [-1.7e308]], ValueError, "beyond float64's range"),
    ],
)
@pytest.mark.parametrize("function", [eigenpca.fit, eigenpca.covariance])
def test_bad_rows(function, rows, error, message):
    with pytest.raises(error, match=message):
        function(rows)


@pytest.mark.parametrize(
    ("selection", "error", "message"),
    [
        ({"n_components": 0}, ValueError, "n_components=0 is out of range.*between 1 and the 4"),
        ({"n_components": -1}, ValueError, "n_components=-1 is out of range"),
        ({"n_components": 5}, ValueError, "n_components=5 is out of range.*between 1 and the 4"),
        ({"n_components": 2**32 + 1}, ValueError, "out of range"),
        ({"n_components": 2**64 + 1}, ValueError, "out of range"),
        ({"n_components": True}, TypeError, "whole number, not True"),
        ({"n_components": np.True_}, TypeError, "whole number"),
        ({"n_components": 0.95}, TypeError, "pass variance=0.95"),
        ({"n_components": 2.5}, TypeError, "whole number, not 2.5"),
        ({"n_components": "mle"}, TypeError, "whole number, not 'mle'"),
        ({"n_components": 2, "variance": 0.9}, ValueError, "not both"),
        ({"variance": 0}, ValueError, "variance must be a share.*not 0"),
        ({"variance": 99}, ValueError, "variance must be a share.*not 99"),
        ({"variance": np.nan}, ValueError, "variance must be a share"),
        ({"variance": 10**400}, ValueError, "variance"),
        ({"variance": True}, TypeError, "variance must be a number"),
        ({"variance": "0.9"}, TypeError, "variance must be a number"),
    ],
)
def test_bad_numbers_of_components(selection, error, message):
    with pytest.raises(error, match=message):
        eigenpca.fit(X, **selection)
    with pytest.raises(error, match=message):
        eigenpca.fit_covariance(np.eye(4), **selection)
    with pytest.raises(error, match=message):
        eigenpca.fit(X).truncate(**selection)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"ddof": -1}, ValueError, "ddof must be finite and not negative, not -1"),
        ({"ddof": np.nan}, ValueError, "ddof must be finite"),
        ({"ddof": 10}, ValueError, "10 rows, too few for ddof=10; give at least 11"),
        ({"ddof": None}, TypeError, "ddof must be a number"),
        ({"center": "no"}, TypeError, "center must be True or False"),
        ({"scale": np.ones(4)}, TypeError, "scale must be True or False"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"threads": 1.5}, TypeError, "threads must be a whole number"),
        ({"weights": np.ones(9)}, ValueError, "each of the 10 rows, not 9"),
        ({"weights": []}, ValueError, "each of the 10 rows, not 0"),
        ({"weights": np.ones((10, 1))}, ValueError, "weights must have 1 dimension"),
        ({"weights": 2}, ValueError, "weights must have 1 dimension"),
        ({"weights": ["1"] * 10}, TypeError, "weights holds text"),
        ({"weights": spoiled(10, 3, -2)}, ValueError, r"weights\[3\] is -2"),
        ({"weights": spoiled(10, 9, np.nan)}, ValueError, r"weights\[9\] is NaN"),
        ({"weights": spoiled(10, 0, np.inf)}, ValueError, r"weights\[0\] is inf"),
        ({"weights": np.ma.masked_equal(range(10), 4)}, ValueError, r"weights\[4\] is masked"),
        ({"weights": np.zeros(10), "ddof": 0}, ValueError, "all weights are zero"),
        ({"weights": np.full(10, 0.1)}, ValueError, "weights sum to 1.*ddof=0"),
        ({"weights": np.full(10, 0.19)}, ValueError, "weights sum to 1.9.*ddof=0"),
        ({"weights": np.full(10, 1e308)}, ValueError, "sum of the weights is beyond"),
    ],
)
@pytest.mark.parametrize("function", [eigenpca.fit, eigenpca.covariance])
def test_bad_options(function, options, error, message):
    with pytest.raises(error, match=message):
        function(X, **options)


def test_weights_that_reach_the_least_sum_but_for_rounding_are_accepted():
    checked_fit(X, weights=np.full(10, np.nextafter(0.2, 0)))


def test_rows_of_no_weight_give_no_components():
    with pytest.raises(ValueError, match="between 1 and the 2"):
        eigenpca.fit(X, 3, weights=np.arange(10) < 2)


@pytest.mark.parametrize("solver", ["randomized", "SVD", None, 0])
def test_an_unknown_solver_lists_the_known_ones(solver):
    with pytest.raises(ValueError, match=", ".join(SOLVERS)):
        eigenpca.fit(X, solver=solver)


@pytest.mark.parametrize(
    ("method", "rows", "error", "message"),
    [
        ("project", X[:, :3], ValueError, "X has 3 columns, but the model has 4 features"),
        ("project", X[0, :3], ValueError, "X has 3 columns, but the model has 4 features"),
        ("project", X[:0, :3], ValueError, "X has 3 columns"),
        ("project", X[:4, :1], ValueError, "X has 1 column"),
        ("project", X.reshape(10, 2, 2), ValueError, r"2 columns.*reshape it to \(10, -1\)"),
        ("project", np.array(1.0), ValueError, "2 dimensions"),
        ("project", X + 0j, TypeError, "complex"),
        ("project", np.ma.masked_less(X, 9), ValueError, r"X\[0, 0\] is masked"),
        ("recover", X, ValueError, "Z has 4 columns, but the model has 2 components"),
        ("recover", X[:2, :1], ValueError, "Z has 1 column"),
        ("recover", [["a", "b"]], TypeError, "Z holds text"),
    ],
)
def test_bad_rows_for_a_model(method, rows, error, message):
    with pytest.raises(error, match=message):
        getattr(eigenpca.fit(X, 2), method)(rows)


@pytest.mark.parametrize("n", [1, 50])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_beyond_their_type_are_refused(n, dtype):
    model = eigenpca.fit(np.outer([1, 2, 4], np.ones(4)), 1)
    with pytest.raises(ValueError, match=f"beyond the range of {dtype.__name__}"):
        model.project(np.full((n, 4), np.finfo(dtype).max))


def test_paths_and_pairs_are_told_apart_from_rows(tmp_path):
    for path in ("rows.npy", tmp_path):
        with pytest.raises(TypeError, match=r"not the text or path.*np\.load"):
            eigenpca.fit(path)
    with pytest.raises(TypeError, match="pass X alone"):
        eigenpca.fit(iter([(X, X[:, 0])]))


def test_text_in_a_later_batch_is_named_by_its_row_in_the_whole():
    with pytest.raises(TypeError, match=rf"X\[{len(X)}, 1\] is 'two'"):
        eigenpca.fit(iter([X, np.array([[1, "two", 3, 4]], object)]))
