"""Loadings and the correlation circle, and features that a model leaves out."""

import itertools

import eigenpca
import numpy as np
import pytest
import xarray as xr
from eigenpca import plot
from numpy.testing import assert_allclose, assert_array_equal
from pictures import dots, drawn, labels, legend, new_axes, ticks
from reference import with_spectrum

X = with_spectrum(40, 4, [4, 2, 1.5, 1])
MODEL = eigenpca.fit(X, scale=True)
SPECTRA = eigenpca.fit(with_spectrum(20, 100, [4, 2, 1]), 2)


def bars(ax):
    return np.array([[bar.get_width() for bar in group] for group in ax.containers])


@pytest.mark.parametrize(
    ("k", "pcs", "shown"), [(4, None, [0, 1, 2]), (1, None, [0]), (4, 2, [1]), (4, (4, 1), [3, 0])]
)
def test_few_features_are_bars(k, pcs, shown):
    ax = plot.loadings(MODEL.truncate(k), pcs=pcs, ax=new_axes())
    assert_allclose(bars(ax), MODEL.loadings[shown])
    assert ticks(ax.yaxis) == ["x1", "x2", "x3", "x4"]
    assert [title.split()[0] for title in legend(ax)] == [f"PC{index + 1}" for index in shown]


@pytest.mark.parametrize(
    ("pattern", "x", "title"),
    [
        ("{} nm", np.arange(900, 1100, 2), "Feature (nm)"),
        ("{} cm-1", np.arange(4000, 3000, -10), "Feature (cm-1)"),
        ("band-{}", np.arange(100), "Feature"),
        ("{}", np.linspace(-1, 1, 100), "Feature"),
    ],
)
def test_spectra_are_curves_over_their_numbers(pattern, x, title):
    ax = plot.loadings(SPECTRA, feature_names=map(pattern.format, x), ax=new_axes())
    for line, row in zip(ax.lines[:2], SPECTRA.loadings, strict=True):
        assert_allclose(line.get_xydata(), np.c_[x, row])
    assert ax.get_xlim() == (x[0], x[-1])
    assert ax.get_xlabel() == title


def test_many_named_features_show_the_largest():
    names = ["".join(pair) for pair in itertools.product("abcdefghij", repeat=2)]
    ax = plot.loadings(SPECTRA, feature_names=names, max_features=5, ax=new_axes())
    largest = np.argsort(-np.hypot(*SPECTRA.loadings))[:5]
    assert ticks(ax.yaxis) == [names[j] for j in largest]
    assert_allclose(bars(ax), SPECTRA.loadings[:, largest])
    assert ax.get_title("right") == "The 5 largest of 100"


@pytest.mark.parametrize("draw", [plot.loadings, plot.correlations])
def test_long_names_leave_room_and_keep_their_ends(draw):
    names = [f"{'a very long name ' * 9}{j}" for j in range(4)]
    ax = drawn(draw(MODEL, feature_names=names, ax=new_axes(layout="constrained")))
    assert sorted(name[-1] for name in labels(ax) or ticks(ax.yaxis)) == list("0123")
    assert ax.get_position().width > 0.4


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"whiten": True}])
def test_arrows_end_at_the_correlations(options):
    model = eigenpca.fit(X, **options)
    ax = drawn(plot.correlations(model, pcs=(3, 1), ax=new_axes()))
    expected = np.corrcoef(X.T, model.project(X)[:, [2, 0]].T)[:4, 4:]
    assert_allclose([labels(ax)[f"x{j + 1}"].xy for j in range(4)], expected)
    assert "PC3" in ax.get_xlabel()
    assert ax.bbox.count_contains(ax.patches[0].get_window_extent().corners()) == 4


def test_of_many_correlations_a_spread_is_named_and_the_rest_are_dots():
    ax = drawn(plot.correlations(SPECTRA, max_features=8, ax=new_axes()))
    tips = [np.array(text.xy) for text in labels(ax).values()]
    assert (len(tips), len(dots(ax))) == (8, 92)
    assert np.hypot(*tips[0]) == pytest.approx(np.hypot(*SPECTRA.correlations).max())
    assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(tips, 2)) > 0.1


def test_a_left_out_feature_is_not_drawn():
    rows = X * [1, np.nan, 0, 1]
    model = eigenpca.fit(rows, 2)
    assert ticks(plot.loadings(model, ax=new_axes()).yaxis) == ["x1", "x3", "x4"]
    curve = plot.loadings(model, kind="curves", ax=new_axes()).lines[0]
    assert_array_equal(np.isnan(curve.get_ydata()), [False, True, False, False])
    assert sorted(labels(drawn(plot.correlations(model, ax=new_axes())))) == ["x1", "x4"]
    assert sorted(labels(drawn(plot.biplot(model, rows, ax=new_axes())))) == ["x1", "x4"]
    land = plot.images(model, max_images=1, ax=new_axes()).images[1].get_array()[-2:, :, 3]
    assert_array_equal(land, [[0, 1], [0, 0]])


def test_the_entries_of_a_data_array_are_labels():
    days = xr.DataArray(
        np.arange("2020-01-01", "2020-01-04", dtype="datetime64[D]").astype("M8[ns]")
    )
    ax = plot.scores(eigenpca.fit(X, 2), X[:3], labels=days, ax=new_axes())
    assert sorted(labels(drawn(ax))) == ["2020-01-01", "2020-01-02", "2020-01-03"]


def test_a_model_without_variance_is_drawn_at_the_origin():
    rows = np.ones((5, 3))
    model = eigenpca.fit(rows)
    assert not labels(drawn(plot.correlations(model, ax=new_axes())))
    assert not dots(drawn(plot.biplot(model, rows, ellipses=0.95, ax=new_axes()))).any()
    assert not bars(drawn(plot.loadings(model, ax=new_axes()))).any()
