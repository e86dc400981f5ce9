"""What each picture shows, read back from the figure once it is drawn."""

import io
import itertools
import pickle
import subprocess
import sys

import eigenpca
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from eigenpca import plot
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pictures import dots, drawn, in_order, labels, legend, new_axes, ticks
from reference import with_spectrum

X = with_spectrum(40, 4, [4, 2, 2, 1]) + 5
MODEL = eigenpca.fit(X, 3)
FLAT = with_spectrum(40, 2, [3, 1]) * [1, 50] + 7
FLAT_MODEL = eigenpca.fit(FLAT, scale=True)
PICTURES = {
    "scree": lambda **options: plot.scree(MODEL, **options),
    "scores": lambda **options: plot.scores(MODEL, X, **options),
    "biplot": lambda **options: plot.biplot(MODEL, X, **options),
    "correlations": lambda **options: plot.correlations(MODEL, **options),
    "loadings": lambda **options: plot.loadings(MODEL, **options),
    "axes": lambda **options: plot.axes(FLAT_MODEL, FLAT, **options),
    "projection": lambda **options: plot.projection(FLAT_MODEL, FLAT, **options),
    "images": lambda **options: plot.images(MODEL, **options),
    "outliers": lambda **options: plot.outliers(MODEL, X, **options),
}
MARKUP = ["$5 to $10", r"$\nonsense{$", "<b>R&D</b>", "_hidden"]


@pytest.fixture
def ax():
    return new_axes()


def on_screen(ax, vectors):
    return ax.transData.transform(vectors) - ax.transData.transform([0, 0])


@pytest.mark.parametrize("name", plot.__all__)
def test_each_takes_axes_or_makes_them(name, ax):
    matplotlib.use("agg")
    assert PICTURES[name](ax=ax) is ax
    assert not pyplot.get_fignums()
    assert drawn(pickle.loads(pickle.dumps(ax))).has_data()
    own = drawn(PICTURES[name]())
    assert pyplot.get_fignums() == [own.figure.number]
    pyplot.close(own.figure)


@pytest.mark.parametrize("name", ["scores", "biplot", "correlations", "axes", "projection"])
def test_axes_may_be_shared(name):
    figure = Figure()
    FigureCanvasAgg(figure)
    left, _ = figure.subplots(1, 2, sharex=True, sharey=True)
    assert drawn(PICTURES[name](ax=left)).get_aspect() != "auto"


def test_scree(ax):
    plot.scree(MODEL, ax=ax)
    assert_allclose([bar.get_height() for bar in ax.patches], [64, 16, 16])
    assert_allclose(ax.figure.axes[1].lines[0].get_ydata(), [64, 80, 96])
    assert_array_equal(ax.get_xticks(), [1, 2, 3])
    assert ax.get_ylim()[1] < 70


@pytest.mark.parametrize(("variance", "k"), [(0.5, 1), (0.7, 2), (0.95, 3)])
def test_scree_marks_the_count_for_a_share(variance, k, ax):
    plot.scree(MODEL, variance=variance, ax=ax)
    assert ax.lines[0].get_xdata()[0] == k == eigenpca.fit(X, variance=variance).n_components
    assert ax.get_title("right") == f"k = {k} for {variance:.0%} of the variance"


def test_scree_says_when_a_share_is_not_reached(ax):
    plot.scree(MODEL, variance=0.99, ax=ax)
    assert not ax.lines
    assert ax.get_title("right") == "99% is not reached by k = 3"


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("rows", [with_spectrum(90, 80, [3, 2]), np.ones((3, 2)), X[:, :1]])
def test_scree_of_long_null_and_single_spectra(rows, log, ax):
    model = eigenpca.fit(rows)
    drawn(plot.scree(model, log=log, ax=ax))
    total = ax.figure.axes[1].lines[0]
    assert_allclose(total.get_ydata(), 100 * model.explained_variance_ratio.cumsum())


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_scores_are_shown_in_equal_units(kind, ax):
    drawn(plot.scores(MODEL, kind(X), pcs=(3, 1), ax=ax))
    assert_allclose(dots(ax), in_order(MODEL.project(X)[:, [2, 0]]), atol=1e-12)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC3 (16.0%)", "PC1 (64.0%)")
    width, height = on_screen(ax, [1, 1])
    assert width == pytest.approx(height, rel=0.01)


@pytest.mark.parametrize(
    ("values", "titles"),
    [
        ([10, 2, 1, 2], ["1", "2", "10"]),
        (["week 10", "week 2", None, "week 2"], ["week 2", "week 10", "missing"]),
        ([0.5, np.nan, 2.0, np.nan], ["0.5", "2", "missing"]),
        ([True, False, pd.NA, True], ["False", "True", "missing"]),
    ],
)
def test_groups_have_a_colour_each(values, titles, ax):
    groups = pd.Series(values * 10, index=range(100, 140))
    plot.scores(MODEL, X, groups, ax=ax)
    assert legend(ax) == titles
    shown = ax.collections[0]
    colours = np.empty((40, 3))
    colours[np.argsort(MODEL.project(X)[:, 0])] = shown.get_facecolors()[
        np.argsort(shown.get_offsets()[:, 0]), :3
    ]
    key = dict(zip(titles, ax.get_legend().legend_handles, strict=True))
    for group, colour in zip(groups, colours, strict=True):
        title = "missing" if pd.isna(group) else str(group).removesuffix(".0")
        assert_allclose(colour, key[title].get_color()[:3])
    assert len(np.unique(colours, axis=0)) == len(titles)


def test_many_numbers_get_a_colour_bar_and_many_names_are_pooled(ax):
    plot.scores(MODEL, X, X[:, 0], ax=ax)
    assert ax.get_legend() is None
    assert_allclose(ax.figure.axes[1].get_ylim(), (X[:, 0].min(), X[:, 0].max()))
    plot.scores(MODEL, X, [f"g{i}" for i in range(40)], ax=ax)
    assert legend(ax) == [*(f"g{i}" for i in range(20)), "other"]


def test_a_million_points_stay_light_and_keep_their_outlier(ax):
    rows = np.random.default_rng(0).standard_normal((10**6, 2), dtype=np.float32)
    rows[123] = 25
    model = eigenpca.fit(rows)
    plot.scores(model, rows, rows[:, 0] > 0, ax=ax)
    assert len(dots(ax)) < 40_000
    assert np.abs(dots(ax) - model.project(rows[123])).sum(axis=1).min() < 1e-4
    file = io.BytesIO()
    ax.figure.savefig(file, format="svg")
    assert file.tell() < 1_000_000


@pytest.mark.parametrize("whiten", [False, True])
def test_points_times_arrows_recover_the_data(whiten, ax):
    model = eigenpca.fit(X, 2, scale=True, whiten=whiten)
    drawn(plot.biplot(model, X, ax=ax))
    top = ax.child_axes[0]
    per_loading = ax.get_xlim()[1] / top.get_xlim()[1]
    arrows = np.array([labels(ax)[f"x{j + 1}"].xy for j in range(4)]) / per_loading
    Z = model.project(X)
    assert_allclose(Z @ arrows.T, (model.recover(Z) - model.mean) / model.scale, atol=1e-9)


def test_a_biplot_keeps_the_longest_arrows_and_says_so(ax):
    drawn(plot.biplot(MODEL, X, max_features=2, ax=ax))
    longest = np.argsort(-np.hypot(*MODEL.components[:2]))[:2]
    assert list(labels(ax)) == [f"x{j + 1}" for j in longest]
    assert "2 largest of 4" in ax.child_axes[0].get_xlabel()


def test_labels_keep_apart_and_inside_at_any_size(ax):
    rng = np.random.default_rng(0)
    rows = np.repeat(X[:, :2], 6, axis=1) + rng.normal(0, 0.05, (40, 12))
    names = [f"sample {i}" for i in range(40)]
    plot.biplot(eigenpca.fit(rows, 2), rows, labels=names, ax=ax)
    for size, least in (((3, 3), 12), ((9, 7), 52)):
        ax.figure.set_size_inches(size)
        boxes = [text.get_window_extent() for text in labels(drawn(ax)).values()]
        assert len(boxes) >= least
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
        assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_label_hides_no_point_beyond_its_letters(ax):
    plot.biplot(MODEL, X, labels=["a long name for a row"] * 40, ax=ax)
    ax.collections[0].set(alpha=1, facecolor="#00ff00")
    for text in ax.texts:
        text.set_color("#00ff00")

    def green():
        return np.asarray(drawn(ax).figure.canvas.buffer_rgba())[..., :3] @ [-1, 1, -1] > 250

    with_labels = green()
    points = ax.transData.transform(dots(ax))
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert any(box.count_contains(points) for box in boxes)
    for text in ax.texts:
        text.set_text("")
    assert with_labels[green()].all()


@pytest.mark.parametrize("whiten", [False, True])
def test_axes_of_a_scaled_model_look_perpendicular(whiten, ax):
    frame = pd.DataFrame(FLAT, columns=["u", "v"])
    model = eigenpca.fit(frame, scale=True)
    drawn(plot.axes(eigenpca.fit(frame, scale=True, whiten=whiten), frame[["v", "u"]], ax=ax))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("u", "v")
    assert_allclose(dots(ax), in_order(FLAT))
    shares = model.explained_variance_ratio
    tips = np.array([labels(ax)[f"PC{i + 1} ({shares[i]:.1%})"].xy for i in range(2)])
    assert_allclose(model.project(tips), np.diag(2 * model.explained_variance**0.5), atol=1e-9)
    first, second = on_screen(ax, tips - model.mean)
    assert abs(first @ second) < 0.01 * np.hypot(*first) * np.hypot(*second)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
def test_projection_joins_rows_to_recoveries(kind, ax):
    plot.projection(FLAT_MODEL, kind(FLAT), ax=ax)
    line = FLAT_MODEL.truncate(1)
    joins = np.array(ax.collections[1].get_segments())
    assert_allclose(joins[:, 0], FLAT)
    assert_allclose(joins[:, 1], line.recover(line.project(FLAT)))
    assert f"PC1 ({line.explained_variance_ratio[0]:.1%})" in legend(ax)


def test_projection_of_many_rows_says_that_it_samples(ax):
    plot.projection(FLAT_MODEL, np.tile(FLAT, (10, 1)), ax=ax)
    assert len(ax.collections[1].get_segments()) == 200
    assert "Recovered (a sample of 200)" in legend(ax)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.coo_array, pd.DataFrame])
@pytest.mark.parametrize("order", "CF")
def test_images_are_tiled_upright(order, kind, ax):
    pictures = np.arange(30, dtype=np.uint8).reshape(5, 2, 3)
    rows = np.array([picture.ravel(order) for picture in pictures])
    plot.images(kind(rows), (2, 3), order=order, columns=2, max_images=3, ax=ax)
    sheet = ax.images[0].get_array()
    assert_array_equal([sheet[:2, :3], sheet[:2, -3:], sheet[-2:, :3]], pictures[:3])
    assert sheet[-2:, -3:].mask.all()
    assert ax.images[0].get_clim() == (0, 17)


def test_rows_of_images_are_labelled_and_maps_start_in_the_south(ax):
    plot.images(X[:4], columns=2, origin="lower", row_labels=["a", "b"], ax=ax)
    assert_array_equal(ax.images[0].get_array()[:2, :2], X[0].reshape(2, 2)[::-1])
    assert ticks(ax.yaxis) == ["a", "b"]
    assert_array_equal(ax.get_yticks(), [0.5, 3.5])


@pytest.mark.parametrize(
    "kind", [np.asarray, np.ma.masked_invalid, pd.DataFrame, lambda a: [*np.ma.masked_invalid(a)]]
)
def test_missing_pixels_differ_from_white_ones_and_from_gaps(kind, ax):
    plot.images(kind(np.array([[1, np.nan, 3, 4], [5, 6, 7, 8]])), ax=ax)
    assert ax.images[0].get_clim() == (1, 8)
    assert_array_equal(np.argwhere(ax.images[1].get_array()[..., 3]), [[0, 1]])


def test_an_image_with_no_known_pixel(ax):
    drawn(plot.images(np.full(4, np.nan), ax=ax))
    assert ax.images[1].get_array()[..., 3].all()


def test_a_component_has_zero_in_the_middle_of_the_colours(ax):
    plot.images(MODEL, max_images=1, ax=ax)
    first = MODEL.components[0]
    assert_allclose(ax.images[0].get_array().compressed(), first / first.max())
    assert ax.images[0].get_clim() == (-1, 1)


def test_one_colour_image(ax):
    picture = np.linspace(0, 255, 18).reshape(2, 3, 3)
    plot.images(picture.ravel(), (2, 3, 3), ax=ax)
    assert_allclose(ax.images[0].get_array()[..., :3], picture / 255)


def test_components_are_titled_without_overlap(ax):
    model = eigenpca.fit(with_spectrum(50, 64, np.linspace(3, 1, 49)))
    drawn(plot.images(model, columns=12, ax=ax))
    assert len(ax.texts) == 36
    assert ax.texts[0].get_text() == f"PC1 ({model.explained_variance_ratio[0]:.1%})"
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(("distance", "scale"), [(4, "linear"), (1000, "symlog")])
def test_outliers_are_named_beyond_their_limits(distance, scale, ax):
    model = MODEL.truncate(1)
    frame = pd.DataFrame(X, index=[f"row {i}" for i in range(40)])
    frame.iloc[7] = model.mean + 3 * distance * MODEL.components[2]
    drawn(plot.outliers(model, frame, alpha=0.001, form="training", ax=ax))
    assert_allclose(dots(ax), in_order(np.c_[model.hotelling_t2(frame), model.q_residual(frame)]))
    assert ax.lines[0].get_xdata()[0] == model.t2_limit(0.001, "training") < ax.get_xlim()[1]
    assert ax.lines[1].get_ydata()[0] == model.q_limit(0.001, "training") < ax.get_ylim()[1]
    assert list(labels(ax)) == ["row 7"]
    assert ax.get_yscale() == scale
    assert "64.0%" in ax.get_xlabel()
    assert "36.0%" in ax.get_ylabel()


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plot.biplot(eigenpca.fit(pd.DataFrame(X, columns=MARKUP)), X, ax=ax),
        lambda ax: plot.scores(MODEL, X, MARKUP * 10, ax=ax),
        lambda ax: plot.scores(MODEL, X[:4], labels=MARKUP, ax=ax),
        lambda ax: plot.outliers(MODEL, 9 * X[:4], labels=MARKUP, ax=ax),
        lambda ax: plot.images(X[:4], titles=MARKUP, ax=ax),
        lambda ax: plot.images(X[:4], columns=1, row_labels=MARKUP, ax=ax),
        lambda ax: plot.correlations(MODEL, feature_names=MARKUP, ax=ax),
        lambda ax: plot.loadings(MODEL, feature_names=MARKUP, ax=ax),
        lambda ax: plot.loadings(MODEL, feature_names=MARKUP, kind="curves", ax=ax),
        lambda ax: (
            plot.scores(MODEL, X[:3], pd.Series(MARKUP[1:], name=MARKUP[0]), ax=ax),
            plot.scores(MODEL, X, pd.Series(X[:, 0], name=MARKUP[1]), ax=ax),
        ),
        lambda ax: (
            plot.axes(FLAT_MODEL, FLAT, feature_names=MARKUP[:2], ax=ax),
            plot.projection(
                FLAT_MODEL, FLAT, feature_names=MARKUP[2:], ax=ax.inset_axes([0, 0, 1, 1])
            ),
        ),
    ],
)
def test_names_stay_text(draw, ax, monkeypatch):
    written = {}
    monkeypatch.setattr(type(ax.figure.canvas.get_renderer()), "draw_text", record(written))
    draw(ax)
    drawn(ax)
    assert [written.get(name) for name in MARKUP] == [False] * 4


def record(written):
    def draw_text(renderer, gc, x, y, text, font, angle, ismath=False, mtext=None):
        written[text] = ismath

    return draw_text


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.scores(MODEL.truncate(1), X), "from 1 to the model's 1"),
        (lambda: plot.scores(MODEL, X, pcs=(0, 1)), "from 1"),
        (lambda: plot.scores(MODEL, X, [1, 2]), "groups must have 40 entries"),
        (lambda: plot.scores(MODEL, X, labels=["a"]), "labels must have 40 entries"),
        (lambda: plot.scores(MODEL, X[:0]), "no rows"),
        (lambda: plot.biplot(MODEL, X, feature_names=["a"]), "feature_names must have 4"),
        (lambda: plot.scores(MODEL, X, pcs=1), "2 or 3 component numbers"),
        (lambda: plot.scores(MODEL, X, pcs=(1, 2, 3), ax=new_axes()), 'with projection="3d"'),
        (lambda: plot.scree(MODEL, ax=new_axes("3d")), 'without projection="3d"'),
        (lambda: plot.scores(MODEL, X, ellipses=95), "between 0 and 1"),
        (lambda: plot.scores(MODEL, X, X[:, 0], ellipses=0.95), "need categories"),
        (lambda: plot.biplot(MODEL, X, pcs=(1, 2, 3)), "must be 2 component"),
        (lambda: plot.correlations(MODEL.truncate(1)), "fit more components"),
        (lambda: plot.correlations(eigenpca.fit(X, center=False)), "center=False"),
        (lambda: plot.loadings(MODEL, pcs=[]), "1 or more"),
        (lambda: plot.loadings(MODEL, kind="pie"), "auto, bars, curves"),
        (lambda: plot.scree(MODEL, variance=99), "at most 1"),
        (lambda: plot.images(X, row_labels=["a"]), "row_labels must have 6"),
        (lambda: plot.axes(MODEL, X), "2 features"),
        (lambda: plot.axes(FLAT_MODEL, FLAT * np.nan), "NaN"),
        (lambda: plot.images(X[:, :3]), r"pass shape=\(height, width\)"),
        (lambda: plot.images(X, (3, 2)), "with 4 values"),
        (lambda: plot.outliers(eigenpca.fit(X), X), "keep fewer components"),
        (lambda: plot.outliers(MODEL, X, [1, 2]), "groups must have 40 entries"),
    ],
)
def test_a_refusal_leaves_no_figure(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not pyplot.get_fignums()


def test_a_plain_import_brings_the_plots_on_first_use():
    script = (
        "import sys, eigenpca; print('matplotlib' in sys.modules, eigenpca.plot.scree.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False scree\n"


def test_data_in_place_of_a_model_is_refused():
    with pytest.raises(TypeError, match=r"what eigenpca\.fit returns"):
        plot.scree(X)


@pytest.mark.parametrize(("module", "needs"), [("plot", "matplotlib"), ("sklearn", "sklearn")])
def test_a_missing_extra_is_named(module, needs):
    script = f"import sys; sys.modules['{needs}'] = None; import eigenpca.{module}"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f'pip install ".[{module}]"' in result.stderr


@pytest.mark.parametrize(
    ("groups", "titles"),
    [
        ([20240101.0, 20240102.0], ["20240101", "20240102"]),
        (pd.date_range("2020", periods=2), ["2020-01-01", "2020-01-02"]),
    ],
)
def test_a_legend_tells_long_numbers_and_days_apart(ax, groups, titles):
    plot.scores(MODEL, X, np.resize(groups, len(X)), ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == titles


def test_many_dates_get_a_colour_bar_of_dates(ax):
    plot.scores(MODEL, X, pd.date_range("2020", periods=len(X), freq="MS"), ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.get_legend() is None
    assert "2021" in [label.get_text() for label in ax.figure.axes[1].get_yticklabels()]
