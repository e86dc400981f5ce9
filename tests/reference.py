"""PCA in plain NumPy, and the accuracy contract as assertions.

X is n x d, with a sample in each row. A is X centred, scaled and weighted, so that the singular
values and right singular vectors of A are the answer. Preparing A is the delicate step. It takes
float64 alone, as some systems have nothing wider: each column is held in units of a power of two,
so that no square leaves the range, and its mean is taken off in several steps.
"""

import math
from functools import cached_property

import eigenpca
import numpy as np

FLOOR = 1e-13
# What NumPy's own SVD and long sums may be off by: relative to a value, and to the largest.
REFERENCE_RTOL, REFERENCE_FLOOR = 1e-12, 1e-14
EPS = np.finfo(np.float64).eps
SOLVERS = ["auto", "covariance", "gram", "krylov", "svd"]


def _spaced(X):
    wider = np.zeros((2 * X.shape[0], 3 * X.shape[1]), X.dtype)
    wider[::2, 1::3] = X
    return wider[::2, 1::3]


def _unaligned(X):
    moved = np.ndarray(X.shape, X.dtype, np.zeros(X.nbytes + 1, np.uint8), offset=1)
    moved[...] = X
    return moved


# Each gives an array equal to its argument.
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "spaced": _spaced,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "column slice": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "Fortran row slice": lambda X: np.asfortranarray(np.vstack([X, X]))[: len(X)],
    "unaligned": _unaligned,
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
}


def is_short_float(dtype):
    dtype = np.dtype(dtype)
    return dtype.kind == "f" and dtype.itemsize <= 4


def rtol_for(dtype):
    return 1e-5 if is_short_float(dtype) else 1e-9


def as_dense(X):
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def split(X):
    """X as its nearest float64 and the rest, which 64-bit integers and long double have."""
    nearest = X.astype(np.float64)
    if X.dtype.kind in "iu" and X.dtype.itemsize == 8:
        return nearest, ((X >> 32) * 2.0**32 - nearest) + (X & 0xFFFFFFFF)
    return nearest, (X - nearest).astype(np.float64) if X.dtype.itemsize > 8 else 0.0


def lengths_of(rows, axis=-1):
    """Euclidean, with no square out of range. The axis is kept."""
    _, exponents = np.frexp(np.abs(rows).max(axis, keepdims=True, initial=0))
    # NumPy sums pairwise only along memory. Many equal terms would otherwise all round one way.
    scaled = np.ldexp(rows, -exponents, order="F" if axis == 0 else "C")
    return np.ldexp(np.linalg.norm(scaled, axis=axis, keepdims=True), exponents)


class Reference:
    """The PCA of X, with the options of `eigenpca.fit` that define the answer."""

    def __init__(self, X, *, center=True, scale=False, ddof=1, weights=None):
        self.X = as_dense(X)
        self.rtol = rtol_for(self.X.dtype)
        w = np.asarray(np.ones(len(self.X)) if weights is None else weights, np.float64)
        self.counted = w > 0
        w = w[self.counted]
        self.total_weight = math.fsum(w)
        self.divisor = math.fsum([*w, -ddof])
        rows, rest = split(self.X[self.counted])
        _, exponents = np.frexp(np.abs(rows).max(axis=0))
        rows, rest = np.ldexp(rows, -exponents), np.ldexp(rest, -exponents)
        steps = np.zeros((3, rows.shape[1]))
        for step in steps:
            if center:  # clipped, so that a constant column becomes exactly 0
                step += np.clip(w / self.total_weight @ rows, rows.min(axis=0), rows.max(axis=0))
            rows, rest = (rows - step) + rest, 0.0
        mean = steps[0] + (steps[1] + steps[2])
        rows *= np.sqrt(w)[:, None]
        deviation = lengths_of(rows, axis=0)[0] / np.sqrt(self.divisor)
        varies = deviation > 0
        # A column that only its rounding varies is divided by its own size.
        eps = min(np.finfo(self.X.dtype).eps, 2.0**-23) if self.X.dtype.kind == "f" else 0
        self.nearly_constant = varies & (deviation <= 4 * float(eps) * np.abs(mean))
        divisors = np.where(self.nearly_constant, np.abs(mean), np.where(varies, deviation, 1))
        top = 0 if scale or not varies.any() else exponents[varies].max()
        rows = rows / divisors if scale else np.ldexp(rows, np.minimum(exponents - top, 0))
        # A is held over its largest entry, so that products of it stay in range.
        peak = np.abs(rows).max() or 1.0
        self.A = rows / peak
        with np.errstate(over="ignore", divide="ignore"):  # for rows that the library refuses
            self.unit = np.ldexp(peak, top)
            self.mean, self.deviation = np.ldexp(mean, exponents), np.ldexp(deviation, exponents)
            self.log2_deviation = np.log2(deviation) + exponents
            self.scale = np.where(scale & varies, np.ldexp(divisors, exponents), 1)
            self.total_variance = np.sum((deviation / divisors if scale else self.deviation) ** 2)

    @cached_property
    def singular_values(self):
        return self.unit * np.linalg.svd(self.A, compute_uv=False)

    @cached_property
    def components(self):
        V = np.linalg.svd(self.A, full_matrices=False).Vh
        return V * np.sign(leading_entries(V))[:, None]

    @property
    def explained_variance(self):
        return (self.singular_values / np.sqrt(self.divisor)) ** 2

    @property
    def covariance(self):
        return self.A.T @ self.A * (self.unit / np.sqrt(self.divisor)) ** 2

    def project(self, X, k=None):
        return standardised(X, self) @ self.components[:k].T

    def recover(self, Z):
        return Z @ self.components[: Z.shape[-1]] * self.scale + self.mean


def standardised(X, model):
    """Rows centred on a model's mean and divided by its scale."""
    nearest, rest = split(as_dense(X))
    return ((nearest - model.mean) + rest) / model.scale


def leading_entries(components):
    """The entries that decide the signs: the largest, or the leftmost that nearly ties with it."""
    sizes = np.abs(components)
    first = np.argmax(sizes >= 0.999 * sizes.max(axis=1, keepdims=True), axis=1)
    return components[np.arange(len(components)), first]


def with_spectrum(n, d, deviations, seed=0):
    """n x d rows of mean 0 whose components have these standard deviations (ddof=1), the rest 0."""
    rng = np.random.default_rng(seed)
    rank = len(deviations)
    assert rank <= min(n - 1, d)
    left = rng.standard_normal((n, rank))
    left = np.linalg.qr(np.column_stack([np.ones(n), left])).Q[:, 1:]
    right = np.linalg.qr(rng.standard_normal((d, rank))).Q
    return (left * (np.sqrt(n - 1) * np.asarray(deviations))) @ right.T


def assert_within(what, error, allowed):
    error, allowed = np.broadcast_arrays(np.abs(error), allowed)
    broken = np.argwhere(~(error <= allowed))
    if len(broken):
        at = tuple(int(i) for i in broken[0])
        raise AssertionError(f"{what}{list(at)}: off by {error[at]:.3g}, allowed {allowed[at]:.3g}")


def assert_clauses(model, A, true_values, rtol, unit=1):
    """The three clauses, for `unit` times A. A may be any operator with `@` and `.T`.

    The first two and the residual are held to the model's own estimate of its error as well.
    """
    V = model.components.T
    k = V.shape[1]
    found = model.singular_values / unit
    true = true_values[:k] / unit
    allow = rtol * true + FLOOR * true[0]
    scores = A @ V
    residuals = np.linalg.norm(A.T @ scores - V * true**2, axis=0)
    estimated = (
        model.report.error_estimate * allow + REFERENCE_RTOL * true + REFERENCE_FLOOR * true[0]
    )
    for bound, allowed in (("contract", allow), ("estimate", estimated)):
        assert_within(f"{bound}: singular value", found - true, allowed)
        assert_within(f"{bound}: length of scores", np.linalg.norm(scores, axis=0) - true, allowed)
        assert_within(f"{bound}: residual", residuals, true[0] * allowed)
    assert_within("orthonormality", V.T @ V - np.eye(k), rtol)


def assert_count(model, truth, n_components, variance):
    limit = min(truth.A.shape)
    if variance is None:
        assert model.n_components == (n_components or limit)
    elif truth.total_variance > 0:
        shares = np.cumsum([0, *truth.explained_variance]) / truth.total_variance
        k = model.n_components
        assert shares[k] >= variance - 2 * truth.rtol, f"{k} components are too few"
        assert shares[k - 1] < variance, f"{k} components are more than enough"


def assert_moments(model, truth):
    rtol = truth.rtol
    assert model.n_samples == len(truth.X)
    assert model.n_features == truth.X.shape[1]
    assert_within("total weight", model.total_weight / truth.total_weight - 1, 1e-12)
    spacing = np.spacing(np.abs(model.mean))
    assert_within("mean", model.mean - truth.mean, rtol * truth.deviation + 2 * spacing)
    assert_within("scale", model.scale - truth.scale, rtol * truth.scale)
    assert (model.scale[truth.deviation == 0] == 1).all()
    total = truth.total_variance
    assert_within("total variance", model.total_variance - total, 2 * rtol * total)
    variances = (model.singular_values / np.sqrt(truth.divisor)) ** 2
    underflow = np.finfo(np.float64).smallest_subnormal
    assert_within("variance", model.explained_variance - variances, 1e-12 * variances + underflow)
    ratios = variances / (total or 1)
    assert_within("ratio", model.explained_variance_ratio - ratios, 2 * rtol * ratios + FLOOR**2)
    assert (np.diff(model.singular_values) <= 0).all(), "the values do not fall"


def assert_null_components(model, truth):
    """The rule applied to the model's own values, but for those within 1% of its border."""
    dtype = truth.X.dtype
    eps = float(np.finfo(dtype).eps) if dtype.kind == "f" else 0
    sizes = np.hypot(truth.mean, truth.deviation * np.sqrt(truth.divisor / truth.total_weight))
    # A constant column has no part in a component that varies, whatever rounding leaves there.
    sizes[truth.deviation == 0] = 0
    noise = eps * lengths_of(model.components * (sizes / truth.scale))[:, 0]
    values = model.singular_values
    border = np.maximum(noise * np.sqrt(truth.divisor), FLOOR * values[0])
    assert model.null_components[values <= 0.99 * border].all(), "noise is not marked null"
    assert not model.null_components[values > 1.01 * border].any(), "signal is marked null"


def assert_projection(model, X, rtol=None):
    """Each score is within rtol of the row's centred length, before any whitening."""
    X = as_dense(X)
    scores = model.project(X)
    assert scores.dtype == (np.float32 if is_short_float(X.dtype) else np.float64)
    rows = standardised(X, model)
    expected = rows @ model.components.T
    allowed = (rtol or rtol_for(X.dtype)) * lengths_of(rows)
    if model.whiten:
        null = model.null_components
        assert not scores[:, null].any(), "a null component has whitened scores"
        deviations = np.sqrt(model.explained_variance[~null])
        scores, expected, allowed = scores[:, ~null], expected[:, ~null], allowed / deviations
        expected /= deviations
    underflow = model.n_features * np.finfo(scores.dtype).smallest_subnormal
    assert_within("score", scores - expected, allowed + underflow)


def assert_recovery(model, Z):
    """Each cell is within rtol of its row's centred length, but for the rounding of the result."""
    rows = model.recover(Z)
    scores = Z.astype(np.float64)
    if model.whiten:
        scores = scores * np.sqrt(model.explained_variance) * ~model.null_components
    expected = scores @ model.components * model.scale + model.mean
    allowed = rtol_for(Z.dtype) * lengths_of(scores) * model.scale
    underflow = model.n_components * np.finfo(rows.dtype).smallest_subnormal
    assert_within("cell", rows - expected, allowed + np.abs(np.spacing(rows)) + underflow)


def assert_contract(model, X, n_components=None, *, variance=None, **options):
    """Checks a model of X against every clause and rule, and returns the Reference.

    The options are those that `fit` was given; any that leave the answer alone are ignored. The
    number of components is checked only if one of the first two is given.
    """
    defining = {"center", "scale", "ddof", "weights"}
    truth = Reference(X, **{name: options[name] for name in defining & options.keys()})
    assert model.components.shape == (model.n_components, truth.X.shape[1])
    if n_components is not None or variance is not None:
        assert_count(model, truth, n_components, variance)
    assert_clauses(model, truth.A, truth.singular_values, truth.rtol, truth.unit)
    assert (leading_entries(model.components) > 0).all(), "a component has the wrong sign"
    assert_moments(model, truth)
    assert_null_components(model, truth)
    rows = np.flatnonzero(truth.counted)
    assert_projection(model, truth.X[rows[:: 1 + len(rows) // 16]])
    return truth


def checked_fit(X, n_components=None, **options):
    """`eigenpca.fit`, with its result held to the contract."""
    model = eigenpca.fit(X, n_components, **options)
    truth = assert_contract(model, X, n_components, **options)
    assert_count(model, truth, n_components, options.get("variance"))
    assert 0 <= model.report.error_estimate <= 1
    return model
