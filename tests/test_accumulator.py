"""A stream gives the in-memory answer, in each of the forms that its state can take."""

import copy
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from container import fields_of, form_of, state_of
from eigenpca import Accumulator
from reference import assert_contract, with_spectrum

N = 6000
AFTERWARDS = [{}, {"scale": True}, {"center": False}, {"center": False, "scale": True, "ddof": 0}]


def normal(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def one_hot(n=N, d=12):
    return np.eye(d)[np.random.default_rng(0).integers(d, size=n)]


def late_jump():
    X = normal(N, 8)
    X[-700:] += 1e9 * normal(1, 8, seed=1)
    return X


def late_loud_direction():
    X = normal(N, 8)
    X[-1500:] += 1e8 * normal(1500, 1, seed=1) * normal(1, 8, seed=2)
    return X


def late_column():
    X = normal(N, 8)
    X[:-5, 3] = 0.1
    return X


def timestamps():
    X = np.random.default_rng(0).integers(100, size=(N, 5))
    X[:, 0] += 1_700_000_000_000_000_000 + np.arange(N)
    return X


def sorted_clusters():
    return normal(N, 10) + np.repeat(1e3 * normal(6, 10, seed=1), N // 6, axis=0)


STREAMS = {
    "plain": lambda: normal(N, 8),
    "offset": lambda: normal(N, 8) + 1e12,
    "float32": lambda: (normal(N, 8) + 1000).astype(np.float32),
    "bytes": lambda: np.random.default_rng(0).integers(256, size=(N, 20), dtype=np.uint8),
    "steep": lambda: with_spectrum(N, 12, np.logspace(0, -11, 12)),
    "one-hot": one_hot,
    "low rank": lambda: with_spectrum(N, 10, [3, 2, 1]) + 5,
    "graded columns": lambda: normal(N, 7) * np.logspace(-9, 9, 7),
    "tiny": lambda: normal(N, 4) * 1e-140,
    "huge": lambda: normal(N, 4) * 1e140,
    "constant": lambda: np.full((N, 3), 0.1),
    "late jump": late_jump,
    "late loud direction": late_loud_direction,
    "late column": late_column,
    "timestamps": timestamps,
    "sorted": sorted_clusters,
}


def streamed(X, size, weights=None, **options):
    total = Accumulator(**options)
    for first in range(0, len(X), size):
        rows = slice(first, first + size)
        total.update(X[rows], None if weights is None else weights[rows])
    return total


def assert_fits(total, X, k=None, weights=None, **options):
    model = total.fit(k, **options)
    assert_contract(model, X, k, weights=weights, **options)
    return model


@pytest.fixture(params=["rows", "scatter", "triangle"])
def begun(request):
    """An accumulator in each form, with some rows still waiting, and all that it has seen."""
    X = {"rows": normal(9, 6), "scatter": normal(2030, 6), "triangle": one_hot(2030, 6)}
    total = streamed(X[request.param], 2000)
    assert form_of(total) == request.param
    return total, X[request.param]


@pytest.mark.parametrize("size", [97, 1500], ids=["buffered", "straight into the sum"])
@pytest.mark.parametrize("kind", STREAMS)
def test_options_are_chosen_afterwards(kind, size):
    X = STREAMS[kind]()
    total = streamed(X, size)
    for options in AFTERWARDS:
        assert assert_fits(total, X, **options).n_components == X.shape[1]


@pytest.mark.parametrize("kind", STREAMS)
def test_limited_stream_keeps_the_contract(kind):
    X = STREAMS[kind]()
    total = streamed(X, 1100, max_components=3)
    for options in AFTERWARDS:
        assert assert_fits(total, X, **options).n_components == 3


@pytest.mark.parametrize("kind", STREAMS)
def test_shipped_parts_merge_in_any_order(kind):
    X = STREAMS[kind]()
    parts = [streamed(part, 1500) for part in np.split(X, [1, 4, 2000, 2100, 4500])]
    parts = pickle.loads(pickle.dumps(parts))
    for order in (parts, parts[::-1]):
        total = Accumulator()
        for part in order:
            total.merge(part)
        assert_fits(total, X)
        assert_fits(total, X, scale=True)


@pytest.mark.parametrize(
    ("X", "limit", "form"),
    [
        (normal(30, 50), None, "rows"),
        (normal(N, 8), None, "scatter"),
        (with_spectrum(N, 8, np.logspace(0, -7, 8)), None, "triangle"),
        (one_hot(), None, "triangle"),
        (one_hot(), 5, "scatter"),
        (one_hot(), 12, "triangle"),
        (late_loud_direction(), None, "triangle"),
        (np.vstack([one_hot(1500, 8), normal(N, 8)]), None, "scatter"),
    ],
)
def test_the_state_takes_the_cheapest_form_that_is_accurate(X, limit, form):
    total = streamed(X, 1500, max_components=limit)
    assert form_of(total) == form
    assert_fits(total, X)


@pytest.mark.parametrize("kind", ["continuous", "ratings", "normalised"])
def test_float32_products(kind):
    X = normal(8000, 96)
    if kind == "ratings":
        X = np.round(X + 3).clip(1, 5) / 5
    if kind == "normalised":
        X -= X.mean(axis=1, keepdims=True)
    X = X.astype(np.float32)
    total = streamed(X, 4000, max_components=10 if kind == "normalised" else None)
    assert form_of(total) == "scatter"
    model = assert_fits(total, X)
    assert_fits(total, X, scale=True)
    if kind == "continuous":
        assert model.report.precision == "float32"


def test_float32_products_then_a_loud_direction():
    X = normal(12000, 96).astype(np.float32)
    X[8000:] += 1e4 * normal(4000, 1, seed=1) * normal(1, 96, seed=2)
    assert_fits(streamed(X, 4000), X)


@pytest.mark.parametrize("size", [1, 2, 1023, 1024, 2047, 2048, 4100])
def test_any_batch_size(size):
    X = normal(4100, 5) + 1e6
    assert_fits(streamed(X, size), X)


def test_millions_of_rows_in_one_batch():
    X = np.random.default_rng(0).integers(-100, 100, size=(2_000_000, 2), dtype=np.int8)
    model = Accumulator().update(X).fit()
    np.testing.assert_allclose(
        model.explained_variance, np.linalg.eigvalsh(np.cov(X.T))[::-1], 1e-9
    )


def test_single_rows_and_empty_batches():
    X = normal(4, 3)
    total = Accumulator().update([]).update(X[:0])
    assert (total.n_samples, total.n_features) == (0, None)
    for row in X:
        total.update(row).update([]).update(X[:0]).update(X[:0], weights=[])
    assert_fits(total, X)


@pytest.mark.parametrize("n", [2, 30, 130])
def test_few_rows_a_column(n):
    X = normal(n, 60) + 1e6
    for options in AFTERWARDS:
        assert assert_fits(streamed(X, 7), X, **options).n_components == min(n, 60)


@pytest.mark.parametrize("size", [10, 1200])
def test_batches_of_mixed_types_and_layouts(size):
    kinds = ["?", "i1", "u1", ">i2", "u4", "i8", "u8", ">f8", "g"]
    batches = [np.abs(20 * normal(size, 4, seed)).astype(kind) for seed, kind in enumerate(kinds)]
    total = Accumulator()
    for batch in batches:
        total.update(np.asfortranarray(batch)[::-1])
    total.update(scipy.sparse.csc_array(batches[1])).update(batches[2].tolist())
    assert_fits(total, np.vstack([*batches, *batches[1:3]]).astype(np.float64))


def test_the_coarsest_type_sets_the_tolerance():
    X = normal(3000, 4).astype(np.float32)
    total = Accumulator().update(X[:1500].astype(np.float64)).update(X[1500:])
    assert_fits(total, X)


@pytest.mark.parametrize("size", [50, 1500])
@pytest.mark.parametrize("kind", ["whole", "graded", "none at first"])
def test_weights(kind, size):
    X, rng = normal(N, 5) + 1e6, np.random.default_rng(1)
    weights = rng.integers(4, size=N) if kind != "graded" else np.logspace(-12, 12, N)
    if kind == "none at first":
        weights[:2000], X[:2000] = 0, 1e30
    total = streamed(X, size, weights)
    for options in AFTERWARDS:
        assert_fits(total, X, weights=weights, **options)


@pytest.mark.parametrize(
    "options",
    [{"variance": 0.5}, {"whiten": True}, {"ddof": 2.5}, {"threads": 1}]
    + [{"solver": name} for name in ("covariance", "gram", "krylov", "svd")],
    ids=str,
)
def test_every_option_of_fit(begun, options):
    assert_fits(*begun, **options)


def test_fitting_does_not_end_the_stream(begun):
    total, X = begun
    before = state_of(total)
    earlier = total.fit(2, scale=True)
    assert state_of(total) == before
    more = 3 * normal(1500, 6, seed=1)
    assert_fits(total.update(more), np.vstack([X, more]))
    assert_contract(earlier, X, 2, scale=True)


def test_a_batch_is_not_kept_by_reference():
    X, buffer, total = normal(40, 3), np.empty((10, 3)), Accumulator()
    for batch in np.split(X, 4):
        buffer[:] = batch
        total.update(buffer)
    assert_fits(total, X)


def test_the_same_stream_gives_the_same_bits():
    X = normal(9000, 64).astype(np.float32)
    assert state_of(streamed(X, 3000, threads=2)) == state_of(streamed(X, 3000, threads=2))


def test_the_state_does_not_grow_with_the_rows():
    X = normal(50_000, 8)
    assert len(state_of(streamed(X, 100))) == len(state_of(streamed(X[:100], 100)))
    assert fields_of(state_of(streamed(X, 100)))["waiting"] == 0


def test_more_than_max_components_is_refused():
    total = streamed(normal(100, 6), 50, max_components=2)
    for request in ({"n_components": 3}, {"variance": 0.99}):
        with pytest.raises(ValueError, match="max_components=2"):
            total.fit(**request)
    assert total.fit(variance=0.1).n_components == 1


@pytest.mark.parametrize(("limit", "error"), [(0, ValueError), (-1, ValueError), (1.5, TypeError)])
def test_bad_max_components(limit, error):
    with pytest.raises(error, match="max_components"):
        Accumulator(limit)


def test_too_little_to_fit():
    with pytest.raises(ValueError, match="no rows"):
        Accumulator().fit()
    with pytest.raises(ValueError, match="1 row"):
        Accumulator().update([1.0, 2.0]).fit()
    with pytest.raises(ValueError, match="all weights are zero"):
        Accumulator().update(normal(3, 2), np.zeros(3)).fit()
    with pytest.raises(ValueError, match="ddof=0"):
        Accumulator().update(normal(4, 2), np.full(4, 0.25)).fit()


@pytest.mark.parametrize("size", [3, 3000])
def test_a_refused_batch_leaves_the_state_as_it_was(begun, size):
    total, X = begun
    before = state_of(total)
    good, ones = normal(size, 6), np.ones(size)

    def ending_in(array, value):
        array = array.copy()
        array.flat[-1] = value
        return array

    for batch, weights, complaint in [
        (ending_in(good, np.nan), None, rf"X\[{len(X) + size - 1}, 5\].* is NaN"),
        (ending_in(good, np.inf), None, "inf"),
        (ending_in(good, np.nan), ending_in(ones, 0), "NaN"),
        (ending_in(good, np.nan), 0 * ones, "NaN"),
        (scipy.sparse.csr_array(ending_in(good, np.nan)), None, "NaN"),
        (good[:, :5], None, "5 columns, but the rows before had 6"),
        (good, ending_in(ones, -1), "weights"),
        (good, ending_in(ones, np.nan), "weights"),
        (good, ones[1:], "weights"),
        (good, 1e308 * ones, "weights"),
        (np.sign(good) * 1.7e308, 1e10 * ones, "range"),
        (good.astype(complex), None, "complex"),
        (good[None], None, "dimensions"),
    ]:
        with pytest.raises((ValueError, TypeError), match=complaint):
            total.update(batch, weights)
        assert state_of(total) == before
    assert_fits(total.update(good), np.vstack([X, good]))


def test_a_refused_first_batch_does_not_fix_the_width():
    total = Accumulator()
    with pytest.raises(ValueError, match="NaN"):
        total.update(pd.DataFrame({"a": [1.0, np.nan]}))
    assert state_of(total) == state_of(Accumulator())


def test_an_interrupted_batch_leaves_the_state_as_it_was(begun):
    total, X = begun
    before = state_of(total)
    endless = np.broadcast_to(X[0], (10**11, 6))
    press_ctrl_c = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012 - it may come before the update begins
            press_ctrl_c.start()
            total.update(endless)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert state_of(total) == before
    assert_fits(total, X)


def test_merging_with_itself_counts_each_row_twice(begun):
    total, X = begun
    assert_fits(total.merge(total), np.vstack([X, X]))


def test_merging_with_an_empty_one(begun):
    total, X = begun
    before = state_of(total)
    assert state_of(total.merge(Accumulator())) == before
    assert_fits(Accumulator().merge(total), X)
    assert Accumulator().merge(Accumulator()).n_features is None


@pytest.mark.parametrize("rows", [normal(5, 6, 1), normal(3000, 6, 1), one_hot(3000, 6)], ids=len)
def test_every_pair_of_forms_merges(begun, rows):
    total, X = begun
    other = Accumulator().update(rows + 100)
    before = state_of(other)
    assert_fits(total.merge(other), np.vstack([X, rows + 100]))
    assert state_of(other) == before


@pytest.mark.parametrize("n", [0, 3000])
def test_the_lesser_limit_holds_after_a_merge(n):
    X = one_hot(3000)
    total = Accumulator(5).update(X).merge(Accumulator(3).update(X[:n]))
    assert total.max_components == 3
    assert_fits(total, np.vstack([X, X[:n]]), 3)


def test_a_refused_merge_leaves_the_state_as_it_was(begun):
    total, _ = begun
    before = state_of(total)
    with pytest.raises(ValueError, match="4 columns"):
        total.merge(Accumulator(1).update(normal(5, 4)))
    with pytest.raises(TypeError, match="only an Accumulator"):
        total.merge(total.fit())
    assert state_of(total) == before


def test_doubling_until_the_count_overflows_is_refused():
    total = Accumulator().update(normal(3000, 3))
    expected = total.fit(ddof=0).explained_variance
    for _ in range(48):
        total.merge(total)
    with pytest.raises(ValueError, match="out of range"):
        total.merge(total)
    np.testing.assert_allclose(total.fit(ddof=0).explained_variance, expected, 2e-9)


def test_columns_are_matched_by_name():
    X = normal(20, 3)
    frame = pd.DataFrame(X, columns=list("abc"))
    total = Accumulator().update(frame[:10]).update(frame[10:][list("cab")])
    assert assert_fits(total, X).feature_names == total.feature_names == ("a", "b", "c")
    with pytest.raises(ValueError, match='"z"'):
        total.merge(Accumulator().update(frame.rename(columns={"b": "z"})))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_goes_its_own_way(begun, duplicate):
    total, X = begun
    assert_fits(duplicate(total).update(X + 1), np.vstack([X, X + 1]))
    assert_fits(total, X)


def test_threads_update_fit_and_pickle_at_once():
    X = normal(24_000, 16) + 50
    total = Accumulator().update(X[:100])

    def work(batch):
        total.update(batch)
        return total.fit(2).n_samples, pickle.loads(pickle.dumps(total)).n_samples

    with ThreadPoolExecutor(8) as pool:
        seen = list(pool.map(work, np.split(X[100:], np.cumsum([30, 1100, 300] * 16))))
    assert all(100 < fitted <= pickled <= len(X) for fitted, pickled in seen)
    assert_fits(total, X)


def test_two_threads_merge_each_into_the_other():
    X = normal(2000, 8)
    one, other = Accumulator().update(X), Accumulator().update(X)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Accumulator.merge, [one, other] * 15, [other, one] * 15))
    expected = eigenpca.fit(X, ddof=0).explained_variance
    for total in (one, other):
        assert total.n_samples >= 16 * len(X)
        np.testing.assert_allclose(total.fit(ddof=0).explained_variance, expected, 4e-9)


def test_a_callback_may_read_but_not_change_the_accumulator(begun):
    total, X = begun
    seen = []
    total.fit(progress=lambda *_: seen.append(total.n_samples))
    assert set(seen) == {len(X)}
    with pytest.raises(RuntimeError, match="own callback"):
        total.fit(progress=lambda *_: total.update(X))
    assert_fits(total, X)


def test_a_stream_too_wide_for_memory_is_refused_at_once():
    total = Accumulator()
    for n in (500_000, 3_000_000):
        with pytest.raises(MemoryError, match=r"needs \d+ bytes.*memory map"):
            total.update(np.broadcast_to(np.uint8(1), (n, 1_000_000)))
    assert total.n_features is None


@pytest.mark.parametrize("ends_in_steep_rows", [False, True])
def test_a_limit_costs_no_accuracy_that_the_rows_allow(ends_in_steep_rows):
    """Such weights need more than the bound for two components, which is the one sought first."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 96)).astype(np.float32)
    batches = np.array_split(X, 4)
    if ends_in_steep_rows:
        batches.append(np.outer(rng.normal(size=3000), np.arange(96) >= 94) * 2.0**40)
    total = eigenpca.Accumulator(2)
    for batch in batches:
        total.update(batch)
    weights = np.where(np.arange(96) < 94, 1e-6, 0)
    weights[0] = 1
    expected = eigenpca.fit(np.vstack(batches).astype(np.float64), 2, feature_weights=weights)
    found = total.fit(2, feature_weights=weights)
    np.testing.assert_allclose(found.singular_values, expected.singular_values, rtol=1e-5)


@pytest.mark.parametrize(("shared", "loudness"), [(0, 300), (0, 1000), (2, 8000), (2, 20_000)])
def test_a_limited_stream_can_be_scaled_after_a_loud_collinear_batch(shared, loudness):
    rng = np.random.default_rng(0)
    quiet, loud = rng.normal(size=(2, 8000, 128))
    loud[:, 1:] += loudness * rng.normal(size=(8000, 1))
    quiet += shared * rng.normal(size=(8000, 5))[:, np.arange(128) % 5]
    batches = [quiet.astype(np.float32), loud.astype(np.float32)]
    found = Accumulator(5).update(batches[0]).update(batches[1]).fit(5, scale=True)
    expected = eigenpca.fit(np.vstack(batches).astype(np.float64), 5, scale=True)
    np.testing.assert_allclose(found.singular_values, expected.singular_values, rtol=1e-5)
