"""Each route of the ladder is reached, as the report shows, and keeps the contract there."""

import pickle
from functools import cache

import eigenpca
import numpy as np
import pytest
import scipy.sparse
from child import linux_only, run
from numpy.testing import assert_array_equal
from reference import SOLVERS, assert_clauses, assert_contract, checked_fit, with_spectrum

FLOATS = pytest.mark.parametrize("dtype", ["float32", "float64"])
# Both sides exceed 512, up to which the whole spectrum is found.
SIDE = 560


def route(model):
    return model.report.solver, model.report.precision


def falling(n, d):
    return with_spectrum(n, d, 1 / np.arange(1, min(n - 1, d) + 1))


@cache
def singular_vectors(n, d):
    U, _, V = np.linalg.svd(falling(n, d), full_matrices=False)
    return U, V


def large(leading, rest=0.01, n=SIDE + 40, d=SIDE):
    """Rows with these singular values, and then `rest` times 1, 1/2, 1/3 and so on."""
    rank = min(n - 1, d)
    values = np.concatenate([leading, rest / np.arange(1, rank - len(leading) + 1)])
    U, V = singular_vectors(n, d)
    return (U[:, :rank] * values) @ V[:rank]


@pytest.mark.parametrize(("n", "d", "automatic"), [(90, 30, "covariance"), (30, 90, "gram")])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_named_solver_answers_where_it_can(solver, n, d, automatic):
    model = checked_fit(falling(n, d), 4, solver=solver)
    assert route(model) == (automatic if solver == "auto" else solver, "float64")
    first = model.report.attempts[0]
    assert (first.solver, first.precision, first.outcome) == (*route(model), "accepted")


def test_the_report_lists_each_route_and_why_it_ended():
    X = with_spectrum(6000, 64, np.logspace(0, -7, 8)).astype(np.float32)
    assert checked_fit(X, 8).report.attempts == (
        (
            "covariance",
            "float32",
            "eigenvectors of the covariance",
            "too inexact from component 3 on",
        ),
        (
            "covariance",
            "float64",
            "eigenvectors of the covariance",
            "too inexact from component 6 on",
        ),
        ("svd", "float64", "refinement of the small pairs", "accepted"),
    )


@pytest.mark.parametrize("solver", ["auto", "covariance", "gram", "krylov"])
def test_only_small_values_take_the_square_root_route(solver):
    X = with_spectrum(80, 10, np.logspace(0, -9, 10))
    assert checked_fit(X, 1, solver=solver).report.solver != "svd"
    assert checked_fit(X, solver=solver).report.solver == "svd"


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"weights": np.arange(6000) % 3}])
def test_easy_rows_are_read_once_and_after_float32_products_once_more_by_the_check(dtype, options):
    X = np.random.default_rng(10).uniform(100, 200, (6000, 64)).astype(dtype)
    X[:, 7] = 3
    report = checked_fit(X, **options).report
    assert (report.solver, report.passes) == ("covariance", 2 if dtype == "f4" else 1)


# Float32 products


def discrete(kind, n, d):
    """Rows whose rounding errors repeat, with a spectrum that falls through float32's limit."""
    rng = np.random.default_rng(11)
    fall = np.logspace(0, -1.5, d)
    noise = rng.standard_normal((n, d))
    match kind:
        case "ratings":
            return np.clip(np.rint(3 + rng.standard_normal((n, 1)) + fall * noise), 1, 5)
        case "rare ones":
            return rng.random((n, d)) < fall**2 / 2
        case "flipped bits":
            return (rng.random((n, 1)) < 0.3) ^ (rng.random((n, d)) < fall**2 * 0.4)
        case "copied columns":
            return (rng.integers(1, 6, (n, d)) * fall)[:, np.maximum(np.arange(d), d // 2)[::-1]]
        case "an outlier in each block":
            return np.where(np.arange(n)[:, None] % 256 == 0, 3000 * fall * noise, noise > 0)
        case "sorted":
            return np.sort(rng.random((n, d)) < fall, axis=0) * 0.1
        case "tiled":
            return np.resize(noise[:256] * fall, (n, d))
        case "runs":
            return np.repeat(noise[: n // 256] * fall, 256, axis=0)


@pytest.mark.parametrize(
    "kind",
    [
        "ratings",
        "rare ones",
        "flipped bits",
        "copied columns",
        "an outlier in each block",
        "sorted",
        "tiled",
        "runs",
    ],
)
@pytest.mark.parametrize("wide", [False, True])
def test_the_last_value_trusted_to_float32_keeps_the_contract(kind, wide):
    X = discrete(kind, 9216, 48).astype(np.float32)
    X = X.T if wide else X
    trusted = ("gram" if wide else "covariance", "float32")
    models = [eigenpca.fit(X, 1)]
    while route(models[-1]) == trusted and len(models) < 48:
        models.append(eigenpca.fit(X, len(models) + 1))
    assert route(models[0]) == trusted
    truth = assert_contract(models[-2], X)
    assert_clauses(models[-1], truth.A, truth.singular_values, truth.rtol, truth.unit)


@pytest.mark.parametrize(("small", "precision"), [(1, "float32"), (30, "float64")])
def test_a_few_small_values_are_mended_and_many_start_again(small, precision):
    X = with_spectrum(6000, 64, [1] * (64 - small) + [1e-6] * small).astype(np.float32)
    assert route(checked_fit(X)) == ("svd", precision)


@pytest.mark.parametrize("unit", [1e-43, 1e-22, 1e-19, 1e18, 1e37])
@pytest.mark.parametrize("options", [{}, {"scale": True}])
def test_float32_products_that_would_leave_their_range(unit, options):
    X = np.random.default_rng(12).standard_normal((5000, 64))
    checked_fit(np.float32(X * unit), 5, **options)


@pytest.mark.parametrize("weight", [1e-300, 1e-100, 1e-80, 1e80, 1e300])
def test_weights_beyond_the_range_of_float32(weight):
    X = np.random.default_rng(12).standard_normal((5000, 64), np.float32)
    checked_fit(X, 5, weights=np.full(5000, weight), ddof=0)


def test_a_column_that_varies_only_in_rows_too_light_for_float32():
    X = np.random.default_rng(12).standard_normal((5000, 64), np.float32)
    X[100:, 3] = 0
    checked_fit(X, 5, weights=np.where(np.arange(5000) < 100, 1e-100, 1), scale=True)


def test_rows_unlike_those_that_the_mean_is_guessed_from():
    X = np.random.default_rng(13).standard_normal((64_000, 32), np.float32)
    X[np.arange(len(X)) % 16_000 < 16] += 1000
    checked_fit(X)


@pytest.mark.parametrize("step", [-1e-7, 1e-7])
def test_a_share_closer_than_float32_products_can_tell(step):
    X = discrete("flipped bits", 9216, 48).astype(np.float32)
    share = eigenpca.fit(X.astype(np.float64), 3).explained_variance_ratio.sum()
    assert checked_fit(X, variance=share + 5 * step).n_components == (3 if step < 0 else 4)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("solver", ["auto", "covariance"])
def test_rounding_hides_no_difference_of_two_long_columns(seed, solver):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((1000, 520)) * 0.01
    directions = rng.standard_normal((1000, 3))
    a, b, c = (np.linalg.qr(directions - directions.mean(axis=0)).Q * 1000**0.5).T
    X[:, :3] = np.c_[1500 * a + 0.72 * b, 1500 * a - 0.72 * b, c]
    checked_fit(np.float32(X), 2, solver=solver, threads=1)


def test_a_dominant_direction_costs_no_second_attempt():
    from skimage.data import camera

    windows = np.lib.stride_tricks.sliding_window_view(camera(), (12, 12))[::3, ::3]
    model = checked_fit(np.float32(windows.reshape(-1, 144) / 255), 20)
    assert [attempt.precision for attempt in model.report.attempts] == ["float32"]


# Integer products


@pytest.mark.parametrize("weight", [1, 2, 3])
def test_whole_numbers_with_a_constant_column_and_a_few_fractions(weight):
    X = np.random.default_rng(0).integers(10, size=(2400, 96)).astype(float)
    X[:, 0] = 1
    X[7::100, 1] = 0.5
    checked_fit(X, 3, weights=np.full(2400, weight), scale=True)
    expected = np.cov(X.T, fweights=np.full(2400, weight))
    found = eigenpca.covariance(X, weights=np.full(2400, weight))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "d"), [(1027, 50), (1500, 390)])
@pytest.mark.parametrize("center", [True, False])
def test_bytes_multiply_as_integers(dtype, order, n, d, center):
    X = np.random.default_rng(14).integers(2 if dtype is bool else 256, size=(n, d))
    X = X.astype(dtype, order=order)
    assert checked_fit(X, 5, center=center).report.precision == "integer"


@pytest.mark.parametrize(("dtype", "extreme"), [(np.uint8, 0), (np.uint8, 255), (np.int8, -128)])
def test_sums_of_bytes_are_exact_past_32_bits(dtype, extreme):
    n = 2**19
    X = np.full((n, 3), extreme, dtype)
    X[:1000, 1] = 100
    exact = X.T.astype(np.int64) @ X.astype(np.int64)
    assert_array_equal(eigenpca.covariance(X, center=False, ddof=n - 1), exact)
    checked_fit(X)


# Lanczos


@FLOATS
@pytest.mark.parametrize("selection", [{"n_components": 1}, {"n_components": 9}, {"variance": 0.9}])
@pytest.mark.parametrize("shape", [{}, {"n": SIDE, "d": SIDE + 40}])
def test_few_components_of_a_large_matrix_come_from_lanczos(dtype, selection, shape):
    solver = "krylov" if "variance" in selection else "auto"
    model = checked_fit(large([], 1, **shape).astype(dtype) + 1, solver=solver, **selection)
    assert model.report.solver == "krylov"


@FLOATS
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_lanczos_straight_on_the_rows(dtype, wide, order):
    """Rows of a known decomposition, too large to check against an SVD in passing."""
    values = 0.8 ** np.arange(30)
    A = with_spectrum(*((2500, 2600) if wide else (2600, 2500)), values)
    X = A.astype(dtype, order=order)
    model = eigenpca.fit(X, 4)
    assert route(model) == ("krylov", dtype)
    assert [attempt.method for attempt in model.report.attempts] == ["Lanczos on the rows"]
    assert_clauses(model, A, values * np.sqrt(len(A) - 1), 1e-5 if dtype == "float32" else 1e-9)


@FLOATS
@pytest.mark.parametrize("copies", [8, 9, 17, 70])
@pytest.mark.parametrize("rest", [0, 0.5])
def test_every_copy_of_a_repeated_value_is_found(dtype, copies, rest):
    X = large([2] + [1] * copies + [0.9, 0.8], rest).astype(dtype)
    checked_fit(X, copies + 2, solver="krylov")


@pytest.mark.parametrize("solver", ["auto", "krylov"])
@pytest.mark.parametrize("spread", [0, 3e-9, 1e-7])
def test_a_share_that_ends_within_a_cluster(solver, spread):
    X = large(1 + spread * np.linspace(1, 0, 40), 0.5)
    assert checked_fit(X, variance=0.6, solver=solver).n_components == 25


@FLOATS
@pytest.mark.parametrize("solver", ["auto", "krylov"])
def test_a_flat_spectrum(dtype, solver):
    noise = np.random.default_rng(16).standard_normal((SIDE + 40, SIDE)).astype(dtype)
    checked_fit(noise, 10, solver=solver)
    checked_fit(np.eye(SIDE, dtype=dtype), 10, solver=solver)


@FLOATS
@pytest.mark.parametrize("rest", [0, 1e-4, 1e-11])
def test_lanczos_hands_over_values_that_are_too_small_for_it(dtype, rest):
    checked_fit(large([1, 0.5, 0.2], rest).astype(dtype), 6, solver="krylov")


@FLOATS
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_large_constant_column_makes_no_component_null(dtype, solver):
    X = large([], 1).astype(dtype)
    X[:, 5] = 1e35
    assert not checked_fit(X, 8, solver=solver).null_components.any()


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    "values", [np.logspace(0, -14, 8), [1, 1, 1, 0, 0, 0], [1] + [1e-7] * 20 + [1e-8]], ids=len
)
def test_deflation_finds_tiny_values_of_a_large_sparse_matrix(wide, values):
    """The rows are opposite pairs, so the mean is 0. Each pair has a direction to itself."""
    size, k = 6000, len(values)
    rng = np.random.default_rng(17)
    directions = np.linalg.qr(rng.standard_normal((40, k))).Q.T * np.reshape(values, (k, 1))
    block = scipy.sparse.coo_array(np.vstack([directions, -directions]))
    places = [rng.permutation(size)[index] for index in (block.row, block.col)]
    X = scipy.sparse.csr_array((block.data, places), shape=(size, size + wide))
    model = eigenpca.fit(X, k)
    assert model.report.solver == "krylov"
    assert_clauses(model, X, np.sqrt(2) * np.array(values), 1e-9)


# Every route


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("n", "d", "dtype", "solver"),
    [
        (20_000, 40, "f4", "auto"),
        (3000, 400, "f8", "covariance"),
        (3000, 400, "u1", "auto"),
        (60, 9000, "f4", "gram"),
        (700, 600, "f4", "krylov"),
        (9000, 60, "f8", "svd"),
    ],
)
def test_the_same_input_gives_the_same_bits(n, d, dtype, solver, threads):
    X = (np.random.default_rng(18).random((n, d)) * np.geomspace(255, 2, d)).astype(dtype)
    first = eigenpca.fit(X, 8, solver=solver, threads=threads)
    # The same cells at another alignment.
    moved = np.concatenate([X.ravel()[:1], X.ravel()])[1:].reshape(n, d)
    for rows in (X, moved):
        again = eigenpca.fit(rows, 8, solver=solver, threads=threads)
        assert pickle.dumps(again) == pickle.dumps(first)
        assert_array_equal(again.project(rows, threads=threads), first.project(X, threads=threads))


MEMORY = """
    import sys
    import numpy as np
    import eigenpca

    # Overlapping windows make a matrix of hundreds of megabytes from a line of a few.
    def extra_bytes(n, d, dtype, **options):
        line = np.random.default_rng(0).integers(200, size=n + d).astype(dtype)
        X = np.lib.stride_tricks.sliding_window_view(line, d)[:n]
        with open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")
        before = status("VmRSS")
        model = eigenpca.fit(X, 4, threads=2, **options)
        bound = 6 * 8 * min(n, d) ** 2 + 2 * (4 + 3) * 8 * d + 64e6
        return (status("VmHWM") - before) / bound

    print(extra_bytes(*eval(sys.argv[1]), solver=sys.argv[2], scale=True))
"""


@linux_only
@pytest.mark.parametrize(
    ("n", "d", "dtype", "solver"),
    [
        (12_000_000, 4, "f8", "auto"),
        (1_000_000, 32, ">f4", "auto"),
        (1_000_000, 100, "u1", "auto"),
        (1_500_000, 16, "i8", "svd"),
        (1_000_000, 32, "f4", "gram"),
        (100, 250_000, "f4", "auto"),
        (100, 250_000, "f8", "covariance"),
        (64, 300_000, "f8", "svd"),
    ],
)
def test_extra_memory_does_not_grow_with_the_long_side(n, d, dtype, solver):
    assert float(run(MEMORY, (n, d, dtype), solver)) <= 1
