"""Groups' colours, keys and ellipses, in two and three dimensions."""

import datetime
import pickle

import eigenpca
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
from eigenpca import plot
from matplotlib.colors import to_hex
from mpl_toolkits.mplot3d import proj3d
from numpy.testing import assert_allclose
from pictures import drawn, in_order, labels, legend, new_axes
from reference import with_spectrum

X = with_spectrum(120, 4, [4, 2, 1.5, 1])
MODEL = eigenpca.fit(X, 3)
LEVELS = ["low", "medium", "high"]
DOSES = ["high"] * 39 + [None] + ["low"] * 40 + ["medium"] * 40
ORDERED = pd.Categorical(DOSES, LEVELS)


def key(groups, rows=slice(None)):
    ax = plot.scores(MODEL, X[rows], groups[rows], ax=new_axes())
    colours = [to_hex(handle.get_color()) for handle in ax.get_legend().legend_handles]
    return dict(zip(legend(ax), colours, strict=True))


@pytest.mark.parametrize(
    "groups",
    [
        ORDERED,
        pd.Series(ORDERED),
        pd.CategoricalIndex(ORDERED),
        pd.DataFrame({"dose": ORDERED}),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ORDERED))),
        pl.Series(DOSES, dtype=pl.Enum(LEVELS)),
        pl.DataFrame({"dose": DOSES}, schema={"dose": pl.Enum(LEVELS)}),
        pa.array(ORDERED),
        pa.chunked_array([pa.array(ORDERED[:50]), pa.array(ORDERED[50:])]),
        pa.table({"dose": pa.array(ORDERED)}),
    ],
    ids=lambda groups: type(groups).__name__,
)
def test_categories_keep_their_order_and_colours(groups):
    whole = key(groups)
    assert list(whole) == [*LEVELS, "missing"]
    assert len(set(whole.values())) == 4
    assert key(groups, slice(80, None)) == {"medium": whole["medium"]}
    assert key(groups, slice(39)) == {"high": whole["high"]}


def test_a_polars_categorical_keeps_its_colours():
    groups = pl.Series(DOSES, dtype=pl.Categorical)
    assert len(set(key(groups).values())) == len(set(DOSES))
    if not hasattr(groups.dtype.categories, "__iter__"):
        pytest.skip("this Polars does not list its categories")
    assert key(groups, slice(80, None)) == {"medium": key(groups)["medium"]}


@pytest.mark.parametrize("kind", [np.asarray, np.float32, list, pl.Series])
@pytest.mark.parametrize("first", [-1, 0, 1])
def test_numbered_clusters_get_a_legend_and_keep_their_colours(first, kind):
    clusters = kind(np.repeat(np.arange(first, first + 30), 4))
    whole = key(clusters)
    assert list(whole) == [str(number) for number in range(first, first + 30)]
    assert len(set(whole.values())) == 30
    assert key(clusters, slice(40, 60)).items() <= whole.items()


def test_many_names_with_several_rows_each_have_their_own_colours():
    assert len(set(key([f"type {row % 60}" for row in range(120)]).values())) == 60


@pytest.mark.parametrize(
    "groups",
    [
        18 + np.arange(120) % 40,
        np.arange(120),
        [None, *np.linspace(0, 1, 119)],
        pd.Series(pd.date_range("2020", periods=120, tz="UTC")),
        [datetime.date(1900 + row, 1, 1) for row in range(120)],
    ],
    ids=["ages", "row numbers", "with a gap", "zoned", "dates"],
)
def test_measurements_get_a_colour_bar(groups):
    ax = drawn(plot.scores(MODEL, X, groups, ax=new_axes()))
    assert ax.get_legend() is None
    assert len(ax.figure.axes) == 2


@pytest.mark.parametrize(
    ("groups", "titles"),
    [
        (np.array(["2020-01-01", "NaT"], "M8[ns]"), ["2020-01-01", "missing"]),
        (np.array([10, 2], "m8[h]"), ["2:00:00", "10:00:00"]),
        ([None, None], ["missing"]),
        ([np.nan, np.nan], ["missing"]),
    ],
)
def test_dates_spans_and_gaps_in_a_legend(groups, titles):
    assert list(key(np.resize(groups, 120))) == titles


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_large_legend_is_beside_the_points_and_inside_the_figure(layout):
    ax = drawn(plot.scores(MODEL, X, np.arange(120) % 50, ax=new_axes(layout=layout)))
    box = ax.get_legend().get_window_extent()
    assert box.x0 >= ax.bbox.x1
    assert ax.figure.bbox.count_contains(box.corners()) == 4


@pytest.mark.parametrize("whiten", [False, True])
def test_an_ellipse_lies_at_the_quantile_of_its_group(whiten):
    model, groups = eigenpca.fit(X, 3, whiten=whiten), np.arange(120) % 3
    ax = plot.scores(model, X, groups, pcs=(3, 1), ellipses=0.9, ax=new_axes())
    turn = np.linspace(0, 6, 9)
    for group, (patch, dot) in enumerate(
        zip(ax.patches, ax.get_legend().legend_handles, strict=True)
    ):
        points = model.project(X[groups == group])[:, [2, 0]]
        rim = patch.get_patch_transform().transform(np.c_[np.cos(turn), np.sin(turn)])
        rim -= points.mean(axis=0)
        distances = (rim @ np.linalg.inv(np.cov(points.T)) * rim).sum(axis=1)
        assert_allclose(distances, 2 * scipy.stats.f.ppf(0.9, 2, 39))
        assert to_hex(patch.get_edgecolor()) == to_hex(dot.get_color())


def test_without_groups_one_ellipse_holds_its_share():
    rows = np.random.default_rng(0).normal(size=(5000, 2)) * [3, 1]
    model = eigenpca.fit(rows)
    (patch,) = plot.scores(model, rows, ellipses=0.8, ax=new_axes()).patches
    unit = patch.get_patch_transform().inverted().transform(model.project(rows))
    assert np.mean(np.hypot(*unit.T) < 1) == pytest.approx(0.8, abs=0.02)


def test_tiny_and_missing_groups_do_not_spoil_the_ellipses():
    groups = ["one", "two", "two", *["three"] * 3, *[None] * 14, *["many"] * 100]
    ax = drawn(plot.scores(MODEL, X, groups, ellipses=0.999, ax=new_axes()))
    assert len(ax.patches) == 2
    assert np.ptp(ax.get_xlim()) < 3 * np.ptp(MODEL.project(X)[:, 0])


def test_scores_in_three_dimensions_have_equal_units():
    ax = plot.scores(MODEL, X, ORDERED, pcs=(3, 1, 2), ax=new_axes("3d"))
    shown = np.column_stack(ax.collections[0]._offsets3d)
    assert_allclose(in_order(shown), in_order(MODEL.project(X)[:, [2, 0, 1]]))
    assert [ax.get_xlabel()[:3], ax.get_ylabel()[:3], ax.get_zlabel()[:3]] == ["PC3", "PC1", "PC2"]
    units = np.ptp(np.reshape(ax.get_w_lims(), (3, 2)), axis=1) / ax.get_box_aspect()
    assert_allclose(units, units[0])
    assert legend(drawn(pickle.loads(pickle.dumps(ax)))) == [*LEVELS, "missing"]


def test_the_legend_of_a_3d_picture_is_whole():
    ax = new_axes("3d", "constrained")
    ax.figure.set_size_inches(6.8, 5.6)
    drawn(plot.scores(MODEL, X, ORDERED, pcs=(1, 2, 3), ax=ax))
    assert ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1


def test_labels_follow_their_points_as_the_view_turns():
    ax = plot.scores(MODEL, X[:3], labels=["a", "b", "c"], pcs=(1, 2, 3), ax=new_axes("3d"))
    for azimuth in (-60, 40):
        ax.view_init(azim=azimuth)
        x, y, _ = proj3d.proj_transform(*MODEL.project(X[1]), drawn(ax).get_proj())
        assert_allclose(labels(ax)["b"].xy, (x, y))


def test_an_ellipsoid_shows_as_three_rings():
    ax = plot.scores(MODEL, X, pcs=(1, 2, 3), ellipses=0.5, ax=new_axes("3d"))
    assert len(ax.lines) == 3
    rings = np.hstack([line.get_data_3d() for line in ax.lines]).T
    distances = (rings**2 / MODEL.explained_variance).sum(axis=1)
    assert_allclose(distances, 3 * scipy.stats.f.ppf(0.5, 3, 119))


def test_many_points_in_three_dimensions_keep_their_outlier():
    rows = np.random.default_rng(0).normal(size=(200_000, 3))
    rows[123] = 25
    model = eigenpca.fit(rows)
    ax = plot.scores(model, rows, pcs=(1, 2, 3), ax=new_axes("3d"))
    shown = np.column_stack(ax.collections[0]._offsets3d)
    assert len(shown) <= 10_000
    assert np.abs(shown - model.project(rows[123])).sum(axis=1).min() < 1e-9
