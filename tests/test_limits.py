"""Control limits: the share of rows that they flag, and published values."""

import pickle

import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from container import as_version_1, model_from
from reference import SOLVERS, with_spectrum

X = with_spectrum(70, 9, [8, 5, 3, 1, 0.9, 0.8, 0.5, 0.4, 0.3]) + np.arange(9)


def factors_and_noise(n, d, seed):
    loadings = np.random.default_rng(d).standard_normal((4, d))
    rng = np.random.default_rng([seed, n])
    return rng.standard_normal((n, 4)) @ loadings + rng.standard_normal((n, d))


def flagged(model, rows, *arguments, **options):
    return np.mean(model.q_residual(rows) > model.q_limit(*arguments, **options))


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False, "ddof": 0}], ids=str)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(25, 300, 6), (25, 300, 24), (60, 20, 12), (900, 10, 4), (300, 250, 30)]
)
def test_q_limits_flag_about_alpha_of_the_rows_that_they_are_for(n, d, k, options):
    shares = []
    for seed in range(30):
        rows = factors_and_noise(n + 500, d, seed)
        model = eigenpca.fit(rows[:n], k, **options)
        of_version_1 = model_from(as_version_1(model))
        shares.append(
            [
                flagged(model, rows[n:]),
                flagged(of_version_1, rows[n:]),
                flagged(model, rows[n + 200 :], X=rows[n : n + 200]),
                flagged(model, rows[:n], 0.05, "training") if k < n - 1 else 0.05,
            ]
        )
    assert np.mean(shares, axis=0) == pytest.approx([0.06] * 4, abs=0.035)


@pytest.mark.parametrize(("n", "d"), [(15, 1500), (30, 6000)])
def test_q_limit_allows_for_scales_that_were_estimated_from_few_rows(n, d):
    shares = []
    for seed in range(20):
        rows = factors_and_noise(n + 100, d, seed)
        shares.append(flagged(eigenpca.fit(rows[:n], 4, scale=True), rows[n:]))
    assert np.mean(shares) == pytest.approx(0.06, abs=0.035)


def test_a_repeated_row_does_not_make_a_wide_model_flag_every_new_one():
    rows = np.random.default_rng(0).standard_normal((530, 100))
    repeated = eigenpca.fit(rows[[0, *range(30)]])
    weighted = eigenpca.fit(rows[:30], weights=[2] + [1] * 29)
    assert repeated.q_limit() == pytest.approx(weighted.q_limit())
    assert flagged(repeated, rows[30:]) < 0.15


def test_rows_that_only_their_own_rounding_takes_off_the_model_are_not_flagged():
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((5000, 3)) @ rng.standard_normal((3, 100))).astype(np.float32)
    assert flagged(eigenpca.fit(rows[:2500], 3), rows[2500:]) == 0
    wide = rng.standard_normal((30, 100))
    model = eigenpca.fit_covariance(np.cov(wide.T), 29, mean=wide.mean(axis=0), n_samples=30)
    assert flagged(model, wide, form="training") == 0


def test_limits_of_huge_weights_are_those_of_the_true_covariance():
    heavy = eigenpca.fit(X, 3, weights=np.full(70, 1e200))
    assert heavy.q_limit() == pytest.approx(
        eigenpca.fit_covariance(np.cov(X.T, ddof=0), 3).q_limit()
    )
    assert heavy.t2_limit(form="training") == pytest.approx(scipy.stats.chi2.isf(0.05, 3))


@pytest.mark.parametrize("n_samples", [None, 10**7])
@pytest.mark.parametrize("alpha", [0.05, 0.001])
def test_q_limit_follows_a_long_tail(alpha, n_samples):
    model = eigenpca.fit_covariance(np.diag([50, 2, *[0.03] * 300]), 1, n_samples=n_samples)
    rng = np.random.default_rng(1)
    Q = 2 * rng.chisquare(1, 10**6) + 0.03 * rng.chisquare(300, 10**6)
    assert np.mean(model.q_limit(alpha) < Q) == pytest.approx(alpha, rel=0.2)


def test_held_out_rows_give_a_limit_for_any_model_and_distribution():
    rows = np.random.default_rng(0).standard_t(3, (20_700, 600)) * np.r_[100, 50, np.ones(598)]
    model = eigenpca.fit(rows[:700], 2, solver="krylov")
    assert flagged(model, rows[5700:], 0.02, X=rows[700:5700]) == pytest.approx(0.02, rel=0.3)
    few = rows[700:739]
    Q = np.sort(model.q_residual(few))
    assert model.q_limit(0.05, X=few) == pytest.approx(Q[-2])
    assert model.q_limit(0.001, X=few) > model.q_limit(0.025, X=few) == pytest.approx(Q[-1])
    assert model.q_limit(X=scipy.sparse.csr_array(few)) == pytest.approx(Q[-2])
    with pytest.raises(ValueError, match=r"X has 5 rows.*at least 19"):
        model.q_limit(X=few[:5])
    with pytest.raises(ValueError, match='must be "new"'):
        model.q_limit(0.05, "training", few)


@pytest.mark.parametrize("route", [np.asarray, lambda rows: iter(np.array_split(rows, 3))])
def test_weights_that_are_shares_count_as_their_effective_rows(route):
    equal = eigenpca.fit(route(X), 3, weights=np.full(70, 1 / 70), ddof=0)
    plain = eigenpca.fit(X, 3, ddof=0)
    for model in (equal, pickle.loads(pickle.dumps(equal)), model_from(as_version_1(equal))):
        assert model.t2_limit() == pytest.approx(plain.t2_limit())
    assert equal.q_limit() == pytest.approx(plain.q_limit())
    # 30 rows of weight 1 and 40 of weight 3 are worth 150^2 / 390 rows.
    uneven = eigenpca.fit(route(X), 3, weights=np.repeat([1, 3], [30, 40]) / 150, ddof=0)
    n = 150**2 / 390
    assert uneven.t2_limit() == pytest.approx(
        3 * (n + 1) / (n - 3) * scipy.stats.f.isf(0.05, 3, n - 3)
    )


@pytest.mark.parametrize("spare", [2, 30, 10**4, 10**7, 2 * 10**7, 10**12])
@pytest.mark.parametrize("k", [1, 4, 300])
def test_t2_limits_are_the_f_and_beta_quantiles(k, spare):
    n = k + spare
    model = eigenpca.fit_covariance(np.eye(k), n_samples=n)
    for alpha in (0.9, 0.05, 1e-6):
        x = scipy.stats.beta.isf(alpha, k / 2, (n - k - 1) / 2)
        assert model.t2_limit(alpha, "training") == pytest.approx((n - 1) ** 2 / n * x, rel=1e-6)
        # F's tail as a beta's, which SciPy 1.11 has more accurately: from the end that is nearer.
        odds = model.t2_limit(alpha) * n / (n * n - 1)
        tail = (
            scipy.stats.beta.sf(odds / (1 + odds), k / 2, (n - k) / 2)
            if odds < 1
            else scipy.stats.beta.cdf(1 / (1 + odds), (n - k) / 2, k / 2)
        )
        assert tail == pytest.approx(alpha, rel=1e-5)


@pytest.mark.parametrize(("center", "ddof"), [(True, 1), (True, 0), (False, 0), (False, 1)])
def test_t2_limits_flag_a_share_alpha(center, ddof):
    # With so few rows the forms are far apart. They are exact where every component is kept.
    trials, n, k, alpha = 1500, 8, 3, 0.1
    flagged = {"training": [], "new": []}
    for rows in np.random.default_rng(0).standard_normal((trials, n + 20, k)) * [5, 2, 1]:
        model = eigenpca.fit(rows[:n], center=center, ddof=ddof)
        t2 = model.hotelling_t2(rows)
        flagged["training"].append(t2[:n])
        flagged["new"].append(t2[n:])
    for form, t2 in flagged.items():
        shares = (np.array(t2) > model.t2_limit(alpha, form)).mean(axis=1)
        assert abs(shares.mean() - alpha) < 4 * shares.std() / np.sqrt(trials) < 0.015, form


@pytest.mark.parametrize("alpha", [0.05, 0.01])
@pytest.mark.parametrize(
    "noise",
    [np.ones(20), np.linspace(1, 0.2, 20), 0.8 ** np.arange(20)],
    ids=["flat", "slope", "decay"],
)
def test_limits_of_a_truncated_model_flag_about_alpha(noise, alpha):
    deviations = np.r_[10, 7, 5, noise]
    rows = np.random.default_rng(0).standard_normal((60_000, 23)) * deviations
    model = eigenpca.fit(rows[:10_000], 3)
    new = rows[10_000:]
    assert np.mean(model.hotelling_t2(new) > model.t2_limit(alpha)) == pytest.approx(alpha, rel=0.2)
    # The Q limit matches only three moments of a sum of chi-squared variables.
    assert np.mean(model.q_residual(new) > model.q_limit(alpha)) == pytest.approx(alpha, rel=0.35)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_q_limit_for_equal_variances_is_chi_squared(unit):
    model = eigenpca.fit_covariance(unit**2 * np.diag([81.0] + [1] * 30), 1)
    assert model.q_limit(0.05) / unit**2 == pytest.approx(scipy.stats.chi2.isf(0.05, 30), rel=1e-9)
    published = model.q_limit(0.05, "pls_toolbox") / unit**2
    assert published == pytest.approx(scipy.stats.chi2.isf(0.05, 30), rel=1e-3)


@pytest.mark.parametrize("shape", [(70, 9), (300, 200), (40, 300)])
def test_every_route_gives_the_same_limits(shape, tmp_path):
    rows = np.random.default_rng(0).standard_normal(shape) / np.arange(1, shape[1] + 1) ** 0.5
    expected = eigenpca.fit(rows, solver="svd").truncate(3)
    eigenpca.fit(rows, 3).save(tmp_path / "model.pca")
    for model in (
        eigenpca.load(tmp_path / "model.pca"),
        *(eigenpca.fit(rows, 3, solver=solver) for solver in SOLVERS),
        eigenpca.fit(scipy.sparse.csr_array(rows), 3),
        eigenpca.fit(iter(np.array_split(rows, 4)), 3),
        eigenpca.fit_covariance(np.cov(rows.T), 3, n_samples=len(rows)),
    ):
        assert model.q_limit() == pytest.approx(expected.q_limit(), rel=1e-8)
        assert model.t2_limit() == expected.t2_limit()


def test_limits_count_weights_as_rows():
    weights = np.arange(70) % 4
    found, expected = eigenpca.fit(X, 3, weights=weights), eigenpca.fit(X.repeat(weights, 0), 3)
    assert found.t2_limit() == pytest.approx(expected.t2_limit())
    assert found.q_limit() == pytest.approx(expected.q_limit())


def test_q_limit_never_guesses_and_its_advice_works():
    rows = np.random.default_rng(0).standard_normal((700, 600)) * np.r_[100, 50, np.ones(598)]
    model = eigenpca.fit(rows, 2, solver="krylov")
    assert model.report.solver == "krylov"
    with pytest.raises(ValueError, match=r'solver="svd".*truncate'):
        model.q_limit()
    by_svd, by_truncating = eigenpca.fit(rows, 2, solver="svd"), eigenpca.fit(rows).truncate(2)
    assert by_svd.q_limit() == pytest.approx(by_truncating.q_limit())


def test_limits_refuse_what_they_cannot_give():
    model = eigenpca.fit(X, 3)
    for limit in (model.t2_limit, model.q_limit):
        for alpha in (0, 1, 95, np.nan):
            with pytest.raises(ValueError, match="between 0 and 1"):
                limit(alpha)
        with pytest.raises(TypeError, match="alpha"):
            limit("0.05")
    with pytest.raises(ValueError, match="new, training, pls_toolbox"):
        model.t2_limit(form="old")
    with pytest.raises(ValueError, match="n_samples"):
        eigenpca.fit_covariance(np.cov(X.T), 2).t2_limit()
    with pytest.raises(ValueError, match="4 rows are too few"):
        eigenpca.fit(X[:4], 3).t2_limit(form="training")


@pytest.mark.parametrize(
    ("k", "q", "t2"),
    [
        (1, 13.98208375, 4.15961510),
        (2, 8.91523789, 6.85271430),
        (3, 4.86682122, 9.40913034),
        (4, 1.81125667, 12.01947857),
        (5, 0.98188720, 14.76453307),
    ],
)
def test_people_match_pls_toolbox(shared_data, k, q, t2):
    model = eigenpca.fit(pd.read_csv(shared_data("people.csv"), index_col=0), k, scale=True)
    assert model.q_limit(0.05, "pls_toolbox") == pytest.approx(q, abs=5e-7)
    assert model.t2_limit(0.05, "pls_toolbox") == pytest.approx(t2, abs=5e-7)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
@pytest.mark.parametrize("offset", [0, 10**6])
@pytest.mark.parametrize(("n", "d", "k"), [(300, 4, 3), (300, 4, 4), (9000, 64, 63)])
def test_q_limit_is_above_rounding_where_nothing_else_is_left_out(dtype, offset, n, d, k):
    one_hot = (np.eye(d)[np.random.default_rng(0).integers(d, size=n)] + offset).astype(dtype)
    model = eigenpca.fit(one_hot, k)
    assert model.q_residual(one_hot).max() < model.q_limit(0.01)
    assert k == d or model.q_residual(one_hot[0] + 1e-3 * np.eye(d)[0]) > model.q_limit(0.01)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_q_limit_passes_the_rows_that_span_a_wide_model(dtype):
    rows = np.random.default_rng(0).standard_normal((64, 6000)).astype(dtype)
    model = eigenpca.fit(rows)
    assert (
        model.q_residual(rows).max() < model.q_limit(form="training") < 1e-9 * model.total_variance
    )
