"""What holds for every input. HYPOTHESIS_PROFILE=long tries a hundred times as many.

Hypothesis draws a seed and a description, and NumPy makes the rows: a case costs a millisecond,
and a failing one prints as a `Case(...)` that reproduces it.
"""

import pickle
from dataclasses import dataclass, replace

import dask
import dask.array as da
import eigenpca
import numpy as np
import pytest
import scipy.sparse
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference import (
    FLOOR,
    LAYOUTS,
    SOLVERS,
    Reference,
    assert_clauses,
    assert_contract,
    assert_count,
    assert_within,
    rtol_for,
    split,
    standardised,
)


def _mixed(rng, n, d, deviations):
    directions = np.linalg.qr(rng.standard_normal((d, len(deviations)))).Q
    return (rng.standard_normal((n, len(deviations))) * deviations) @ directions.T


def _graded(rng, n, d):
    return _mixed(rng, n, d, np.logspace(0, -rng.uniform(0, 16), min(n, d)))


def _low_rank(rng, n, d):
    return _mixed(rng, n, d, np.ones(rng.integers(1, min(n, d) + 1)))


def _cliff(rng, n, d):
    high = np.arange(min(n, d)) <= rng.integers(min(n, d))
    return _mixed(rng, n, d, np.where(high, 1, 10 ** -rng.uniform(1, 14)))


def _outliers(rng, n, d):
    X = rng.standard_normal((n, d))
    X[rng.integers(n, size=2)] *= 10 ** rng.uniform(1, 6)
    return X / np.abs(X).max()


def _drift(rng, n, d):
    steps = np.arange(n)[:, None] >= rng.integers(n, size=d)
    return steps + 10 ** -rng.uniform(0, 8) * rng.standard_normal((n, d))


def _table(rng, n, d):
    """Correlated measurements in different units, whose last column is a total."""
    X = _graded(rng, n, d) + 0.1 * rng.standard_normal((n, d))
    X = X * rng.lognormal(0, 0.5, d) + rng.uniform(0, 3, d)
    X[:, -1] = X[:, : max(d - 1, 1)][:, :2].sum(axis=1)
    return X


def _divided(X, by):
    return X / np.where(by > 0, by, 1)


def _standardised(rng, n, d):
    X = _table(rng, n, d)
    X -= X.mean(axis=0)
    return _divided(X, np.linalg.norm(X, axis=0) / rng.choice([1, n**0.5, max(n - 1, 1) ** 0.5]))


def _unit_rows(rng, n, d):
    X = _table(rng, n, d)
    return _divided(X, np.linalg.norm(X, axis=1, keepdims=True))


def _shares_and_their_sum(rng, n, d):
    X = rng.dirichlet(np.ones(d), n)
    X[:, -1] += X[:, :-1].sum(axis=1)
    return X


def _dummies(rng, n, d):
    """Every level of a few factors, so each factor's columns add up to 1."""
    levels = rng.integers(2, 6)
    return rng.integers(levels, size=(n, d))[:, np.arange(d) // levels] == np.arange(d) % levels


def _rating_and_items(rng, n, d):
    """One long, filled column beside short ones."""
    X = 1.0 * (rng.integers(d, size=(n, 1)) == np.arange(d))
    X[:, 0] = rng.integers(rng.integers(2), 6, n)
    return X


# Each gives n x d rows whose cells are about 1.
PATTERNS = {
    "noise": lambda rng, n, d: rng.standard_normal((n, d)),
    "graded": _graded,
    "low rank": _low_rank,
    "cliff": _cliff,
    "outliers": _outliers,
    "drift": _drift,
    "ratings": lambda rng, n, d: rng.integers(1, 6, (n, d)),
    "one-hot": lambda rng, n, d: rng.integers(d, size=(n, 1)) == np.arange(d),
    "equal values": lambda rng, n, d: np.arange(n)[:, None] % d == np.arange(d),
    "mostly zero": lambda rng, n, d: rng.random((n, d)) * (rng.random((n, d)) < rng.random(d) ** 3),
    "copied columns": lambda rng, n, d: rng.standard_normal((n, d))[:, rng.integers(d, size=d)],
    "copied rows": lambda rng, n, d: np.resize(rng.standard_normal((1 + n // 8, d)), (n, d)),
    "total": _table,
    "standardised": _standardised,
    "unit rows": _unit_rows,
    "shares and their sum": _shares_and_their_sum,
    "dummies": _dummies,
    "counts": lambda rng, n, d: rng.poisson(rng.lognormal(-1, 1, d), (n, d)),
    "rating and items": _rating_and_items,
    "runs of rows": lambda rng, n, d: _table(rng, 4, d)[np.sort(rng.integers(4, size=n))],
    "constant": lambda rng, n, d: np.tile(rng.standard_normal(d), (n, 1)),
}

WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(0, 4, n),
    "real": lambda rng, n: 3 * rng.random(n),
    "mostly zero": lambda rng, n: 2.0 * (rng.random(n) < 0.2),
    "uneven": lambda rng, n: 10 ** rng.uniform(-12, 12, n),
}

# The powers of ten that a float type's cells may span, so that their variances stay in range.
DECADES = {"f2": 1, "f4": 12, "f8": 100, "g": 100}
TYPES = ["f8", "f4", "f8", "f4", "f2", "g", "i8", "u8", "i4", "u2", "i2", "u1", "i1", "?"]


@dataclass(frozen=True)
class Case:
    seed: int
    n: int
    d: int
    pattern: str
    dtype: str
    layout: str
    offset: bool
    uneven_units: bool
    constant_columns: bool
    weights: str
    center: bool
    scale: bool
    ddof: float
    keep: str
    solver: str
    threads: int
    route: str

    def rng(self, purpose):
        return np.random.default_rng([self.seed, *purpose.encode()])

    def rows(self):
        rng = self.rng("rows")
        X = PATTERNS[self.pattern](rng, self.n, self.d).astype(np.float64)
        if self.constant_columns:
            X[:, rng.random(self.d) < 0.3] = rng.choice([0, 0.1, 1])
        if self.dtype == "?":
            return X > 0.05
        return self._as_floats(X, rng) if self.dtype in DECADES else self._as_integers(X, rng)

    def _as_floats(self, X, rng):
        X = X.astype(np.promote_types(self.dtype, np.float64))
        if self.offset:
            digits = np.finfo(self.dtype).precision
            X += rng.choice([-1, 0, 1], self.d) * 10 ** rng.uniform(0, digits, self.d)
        if self.uneven_units:
            decades = DECADES[self.dtype]
            spread = min(decades, 8) * rng.random()
            X *= 10 ** (rng.uniform(-decades, decades) + rng.uniform(-spread, 0, self.d))
        return X.astype(self.dtype)

    def _as_integers(self, X, rng):
        limits = np.iinfo(self.dtype)
        half = min(limits.max // 2, 2**50)
        reach = half ** rng.random(self.d if self.uneven_units else None)
        steps = np.rint((X - X.min()) / (np.ptp(X) or 1) * 2 * reach).astype(self.dtype)
        if not self.offset:
            return steps
        return steps + rng.integers(limits.min, limits.max - 2 * half, self.d, self.dtype, True)

    def options(self):
        """Those that define the answer. Weights have enough rows left for any ddof."""
        weights = WEIGHTS[self.weights](self.rng("weights"), self.n)
        if weights is not None:
            weights[self.seed % self.n] += 3
        ddof = self.ddof if weights is not None or self.n - self.ddof >= 1 else 0
        return {"center": self.center, "scale": self.scale, "ddof": ddof, "weights": weights}

    def selection(self):
        rng, weights = self.rng("selection"), self.options()["weights"]
        limit = min(self.d, self.n if weights is None else np.count_nonzero(weights))
        return {
            "all": {},
            "few": {"n_components": int(rng.integers(1, 2 + limit // 16))},
            "some": {"n_components": int(rng.integers(1, 1 + limit))},
            "share": {"variance": rng.choice([rng.uniform(0.01, 1), 0.5, 0.99, 1 - 1e-9, 1])},
        }[self.keep]

    def fit(self, X, **changes):
        options = self.options() | self.selection() | changes
        X = LAYOUTS[self.layout](X)
        return ROUTES[self.route](
            X, self.rng("route"), solver=self.solver, threads=self.threads, **options
        )


def random_batches(rng, n):
    cuts = np.sort(rng.integers(0, n + 1, rng.integers(0, 8)))
    return [slice(first, end) for first, end in zip([0, *cuts], [*cuts, n], strict=True)]


def as_sparse(X):
    """SciPy has no sparse float16, which stays dense."""
    native = X.dtype.newbyteorder("=")
    return X if native == np.float16 else scipy.sparse.csr_array(X.astype(native))


def fit_accumulated(X, rng, *, weights, **options):
    """Dense and sparse batches go to three accumulators, pickled at times and then merged."""
    limit = options.get("n_components") if rng.random() < 0.5 else None
    parts = [eigenpca.Accumulator(limit, options["threads"]) for _ in range(3)]
    for rows in random_batches(rng, len(X)):
        which = rng.integers(3)
        batch = as_sparse(X[rows]) if rng.random() < 0.2 else X[rows]
        parts[which].update(batch, None if weights is None else weights[rows])
        if rng.random() < 0.2:
            parts[which] = pickle.loads(pickle.dumps(parts[which]))
    return parts[0].merge(parts[1].merge(parts[2])).fit(**options)


def fit_dask(X, rng, **options):
    chunks = (int(rng.integers(1 + len(X) // 4, 1 + len(X))), -1)
    with dask.config.set(scheduler="synchronous"):
        return eigenpca.fit(da.from_array(X, chunks, name=False), **options)


ROUTES = {
    "dense": lambda X, rng, **options: eigenpca.fit(X, **options),
    "sparse": lambda X, rng, **options: eigenpca.fit(as_sparse(X), **options),
    "accumulator": fit_accumulated,
    "iterator": lambda X, rng, **options: eigenpca.fit(
        (X[rows] for rows in random_batches(rng, len(X))), **options
    ),
    "dask": fit_dask,
}


def cases(**fixed):
    choices = {
        "seed": st.integers(0, 2**32),
        "n": st.integers(1, 40) | st.integers(1, 270) | st.sampled_from([16, 64, 65, 256, 257]),
        "d": st.integers(1, 12) | st.integers(1, 52) | st.sampled_from([2, 4, 16, 32]),
        "pattern": st.sampled_from(list(PATTERNS)),
        "dtype": st.sampled_from(TYPES),
        "layout": st.sampled_from(list(LAYOUTS)),
        "offset": st.booleans(),
        "uneven_units": st.booleans(),
        "constant_columns": st.booleans(),
        "weights": st.sampled_from(["none", "none", *WEIGHTS]),
        "center": st.sampled_from([True, True, False]),
        "scale": st.booleans(),
        "ddof": st.sampled_from([1, 0, 1.5]),
        "keep": st.sampled_from(["all", "few", "some", "share"]),
        "solver": st.sampled_from(SOLVERS),
        "threads": st.integers(1, 3),
        "route": st.sampled_from([route for route in ROUTES if route != "dask"]),
    }
    strategies = {
        name: value if isinstance(value, st.SearchStrategy) else st.just(value)
        for name, value in fixed.items()
    }
    return st.builds(Case, **choices | strategies)


def examples(share):
    """This share of the profile's number of cases."""
    return settings(max_examples=max(1, int(share * settings.default.max_examples)))


def check(case):
    X = case.rows()
    model = case.fit(X)
    truth = assert_contract(model, X, **case.options())
    selection = case.selection()
    assert_count(model, truth, selection.get("n_components"), selection.get("variance"))
    assert 0 <= model.report.error_estimate <= 1


def assert_answers(model, X, **options):
    """The model is the PCA of X, though it may have been fitted to other rows."""
    truth = Reference(X, **options)
    k = min(model.n_components, len(truth.singular_values))
    assert_clauses(model.truncate(k), truth.A, truth.singular_values, truth.rtol, truth.unit)
    assert_within("scale", model.scale - truth.scale, truth.rtol * truth.scale)
    total = truth.total_variance
    assert_within("total variance", model.total_variance - total, 2 * truth.rtol * total)


@examples(5)
@given(cases())
def test_the_contract_holds(case):
    check(case)


NULLS_BESIDE_CONSTANTS = Case(
    seed=30706,
    n=48,
    d=48,
    pattern="mostly zero",
    dtype="f2",
    layout="C",
    offset=True,
    uneven_units=True,
    constant_columns=True,
    weights="none",
    center=False,
    scale=True,
    ddof=1.5,
    keep="all",
    solver="gram",
    threads=1,
    route="dense",
)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"seed": 3, "pattern": "noise"},
        {"seed": 1811950, "n": 36, "d": 47, "pattern": "noise", "dtype": "u2", "offset": False}
        | {"weights": "real", "center": True, "scale": False, "route": "iterator"},
        {"seed": 3655502103, "n": 473, "d": 65, "pattern": "outliers", "dtype": "i4"}
        | {"offset": False, "uneven_units": False, "center": True, "ddof": 0},
    ],
)
def test_null_components_of_a_gram_matrix_do_not_lean_towards_the_others(changes):
    """One random case in some thousands is of this kind, too few for the quick profile to meet."""
    check(replace(NULLS_BESIDE_CONSTANTS, **changes))


@examples(0.1)
@given(cases(route="dask"))
def test_the_contract_holds_on_dask(case):
    check(case)


@examples(0.08)
@given(cases(n=st.integers(5000, 9000), d=st.integers(64, 80), dtype="f4", solver="auto"))
def test_the_contract_holds_where_products_start_in_float32(case):
    check(case)


@examples(0.3)
@given(
    cases(
        n=st.integers(2048, 6000),
        d=st.integers(1, 8),
        solver="auto",
        route=st.sampled_from(["accumulator", "iterator"]),
    )
)
def test_the_contract_holds_where_a_stream_sums_its_rows(case):
    check(case)


@examples(0.05)
@given(
    cases(
        n=st.integers(513, 700),
        d=st.integers(513, 700),
        keep=st.sampled_from(["few", "share"]),
        solver=st.sampled_from(["auto", "krylov"]),
    )
)
def test_the_contract_holds_where_lanczos_starts(case):
    check(case)


@examples(2)
@given(
    cases(
        n=st.sampled_from([4**power + extra for power in (2, 3, 4, 5) for extra in (0, 1)]),
        d=st.integers(2, 5),
        pattern=st.sampled_from(["standardised", "dummies", "shares and their sum"]),
        dtype=st.sampled_from(["f8", "f4"]),
        offset=False,
        uneven_units=False,
        constant_columns=False,
        weights="none",
    )
)
def test_the_contract_holds_where_lengths_are_near_powers_of_two(case):
    check(case)


@examples(0.12)
@given(
    cases(
        n=st.sampled_from([2**14, 30_000, 2**16]),
        d=st.integers(32, 48),
        pattern=st.sampled_from(["rating and items", "counts", "dummies", "runs of rows"]),
        dtype=st.sampled_from(["f4", "f4", "f8"]),
        offset=False,
        keep="few",
        solver=st.sampled_from(["auto", "krylov", "krylov"]),
        route="sparse",
    )
)
def test_the_contract_holds_on_long_sparse_columns(case):
    check(case)


@given(cases())
def test_the_order_of_rows_does_not_matter(case):
    X, options = case.rows(), case.options()
    order = case.rng("order").permutation(case.n)
    weights = None if options["weights"] is None else options["weights"][order]
    assert_contract(case.fit(X[order], weights=weights), X, **options)


@given(cases(center=True, dtype="i2"), st.sampled_from(["f4", "f8", "i4", "i8"]))
def test_shifting_columns_moves_only_the_mean(case, dtype):
    X = case.rows().astype(dtype)
    exact_below = 2 ** {"f4": 23, "f8": 52, "i4": 30, "i8": 62}[dtype]
    shifts = case.rng("shifts").integers(-exact_below, exact_below, case.d).astype(dtype)
    if case.scale and dtype[0] == "f":  # a column that varies by a few roundings is not scaled up
        deviations = Reference(X, **case.options()).deviation
        shifts[deviations <= 5 * np.finfo(dtype).eps * (np.abs(shifts) + 2**15)] = 0
        assume(not Reference(X, **case.options()).nearly_constant.any())
    assert_answers(case.fit(X + shifts), X, **case.options())


@given(cases(weights="whole"))
def test_whole_weights_equal_repeated_rows(case):
    X, options = case.rows(), case.options()
    repeated = np.repeat(X, options["weights"], axis=0)
    model = case.fit(X)
    assert model.total_weight == len(repeated)
    assert_answers(model, repeated, **options | {"weights": None})


@given(cases(keep="all", weights="none"), st.booleans())
def test_keeping_all_components_recovers_the_input(case, whiten):
    X = case.rows()
    model = case.fit(X, whiten=whiten)
    recovered = model.recover(model.project(X))
    rows = standardised(X, model)
    lengths = np.sqrt((rows**2).sum(axis=1, keepdims=True))
    # Rows lie within the floor of the components' span, and whitening drops null components.
    dropped = model.singular_values[model.null_components & whiten]
    outside = FLOOR * model.singular_values[0] + np.sqrt(np.sum(dropped**2))
    # The model's mean is rounded, and a wide model's span need not hold that error.
    rounding = np.sqrt(np.sum((np.spacing(model.mean) / model.scale) ** 2))
    nearest, rest = split(X)
    allowed = (2 * rtol_for(X.dtype) * lengths + 2 * outside + rounding) * model.scale
    assert_within("cell", (recovered - nearest) - rest, allowed + np.abs(np.spacing(recovered)))


@given(cases(offset=False, weights=st.sampled_from(["none", "whole", "real"])))
def test_whitened_scores_have_unit_variance_or_are_zero(case):
    X, options = case.rows(), case.options()
    model = case.fit(X, whiten=True)
    truth = assert_contract(model, X, **options)
    scores = model.project(X[truth.counted]).astype(np.float64)
    null = model.null_components
    assert not scores[:, null].any()
    weights = np.ones(case.n) if options["weights"] is None else options["weights"]
    deviations = np.sqrt(weights[truth.counted] @ scores[:, ~null] ** 2 / truth.divisor)
    # Scores are promised relative to the whole row, which a small component magnifies.
    magnified = np.sqrt(truth.total_variance / model.explained_variance[~null])
    rounding = np.abs(model.components[~null]) @ (np.abs(np.spacing(model.mean)) / model.scale)
    allowed = 3 * truth.rtol * magnified + 2 * rounding / np.sqrt(model.explained_variance[~null])
    assert_within("deviation", deviations - 1, allowed)


@given(cases(keep="all"), st.floats(0.01, 1))
def test_truncating_is_as_good_as_asking_for_less(case, variance):
    X = case.rows()
    assert_contract(case.fit(X).truncate(variance=variance), X, variance=variance, **case.options())


@examples(0.5)
@given(cases())
def test_the_same_input_gives_the_same_bits(case):
    X = case.rows()
    assert pickle.dumps(case.fit(X)) == pickle.dumps(case.fit(X.copy()))


@given(cases(), st.booleans())
def test_the_covariance_is_that_of_the_reference(case, sparse):
    X, options = case.rows(), case.options()
    rows = LAYOUTS[case.layout](X)
    C = eigenpca.covariance(as_sparse(rows) if sparse else rows, threads=case.threads, **options)
    truth = Reference(X, **options)
    deviations = truth.deviation / truth.scale
    assert_within("entry", C - truth.covariance, 1e-12 * np.outer(deviations, deviations))
    assert np.array_equal(C, C.T)


@given(cases(dtype="f8", uneven_units=False), st.integers(-1070, 960))
def test_any_magnitude_is_fitted_or_truly_out_of_range(case, exponent):
    X, options = np.ldexp(case.rows(), exponent), case.options()
    truth = Reference(X, **options)
    logs = truth.log2_deviation
    logs = logs if case.scale else np.logaddexp2.reduce(2 * logs, keepdims=True)
    decades = np.where(np.isfinite(logs), logs * np.log10(2), 0)  # of what the model stores
    is_held = np.abs(decades).max() < 305
    assume(is_held or decades.min() < -310 or decades.max() > 309)
    # The other limit, on a column's weighted length, has a test of its own.
    assume(not is_held or np.abs(X).max() < 1e306 / np.sqrt(truth.total_weight))
    if is_held:
        assert_contract(case.fit(X), X, **options)
    else:
        with pytest.raises(ValueError, match="float64's range"):
            case.fit(X)
