"""Saved models and accumulators: the format, damaged files, and saves that fail."""

import errno
import itertools
import os
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import child
import eigenpca
import numpy as np
import pandas as pd
import pytest
from container import (
    MODEL_FIELDS,
    STREAM_FIELDS,
    altered,
    discarded_shares,
    fields_of,
    form_of,
    sealed,
    state_of,
)
from eigenpca import Accumulator
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference, assert_contract, with_spectrum

IS_WINDOWS = sys.platform == "win32"
DATA = Path(__file__).parent / "data"
PAGE = Path(__file__).parents[1] / "docs" / "model-file.md"
KINDS = ["model", "accumulator-rows", "accumulator-scatter", "accumulator-triangle"]
NEW_KINDS = ["model-weighted", "accumulator-left-out", "accumulator-held", "accumulator-sparse"]
FILES = [f"{kind}-v{version}.pca" for version in (1, 2) for kind in KINDS]
FILES += [f"{kind}-v2.pca" for kind in NEW_KINDS]
both_versions = pytest.mark.parametrize("version", [1, 2])

# The files in data/ were made from the corners of a box, whose axes are orthogonal and of length 7.
CORNERS = np.array(list(itertools.product([1.0, -1.0], repeat=3)))
AXES = np.array([[6, 2, 3], [3, -6, -2], [2, 3, -6]])
CENTRE = [10, 20, 30]
BOX = CORNERS * [3, 2, 1] @ AXES + CENTRE
FLAT_BOX = CORNERS * [3, 2, 0] @ AXES + CENTRE
NAMES = ("height", "größe", "mass")

X = np.random.default_rng(0).standard_normal((200, 12)) * np.arange(1, 13) + 100
MODELS = {
    "plain": lambda: eigenpca.fit(X),
    "float32": lambda: eigenpca.fit(X.astype(np.float32), 3, scale=True, whiten=True),
    "integers": lambda: eigenpca.fit(X.astype(np.uint8), 2, center=False, ddof=0),
    "weighted": lambda: eigenpca.fit(X, 4, weights=np.linspace(0, 3, 200), solver="svd"),
    "wide, with a null component": lambda: eigenpca.fit(X[:5], whiten=True),
    "constant": lambda: eigenpca.fit(np.ones((4, 12))),
    "truncated": lambda: eigenpca.fit(X).truncate(1),
    "huge": lambda: eigenpca.fit(X * 1e140, 2),
    "covariance": lambda: eigenpca.fit_covariance(np.cov(X.T), 3),
    "streamed": lambda: eigenpca.fit(iter(np.split(X, 4)), 3),
    "named": lambda: eigenpca.fit(pd.DataFrame(X, columns=["", "a\0b", "温度", *"cdefghijk"])),
}
PROPERTIES = [name for name, member in vars(eigenpca.Model).items() if isinstance(member, property)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pca"


def rows_for(name):
    """Rows that a stored file can take."""
    if "sparse" in name:
        return BOX @ BOX.T
    return BOX * [1, np.nan, 1] if "left-out" in name else BOX


def from_bytes(name, data):
    """By the route that a pickle takes, which is quicker than a file."""
    kind, rest = (eigenpca.Model, [None]) if name.startswith("model") else (Accumulator, [1, None])
    loaded = kind.__new__(kind)
    loaded.__setstate__((data, *rest))
    return loaded


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_is_the_same_bit_for_bit(kind, path):
    model = MODELS[kind]()
    model.save(path)
    for loaded in (eigenpca.load(str(path)), pickle.loads(pickle.dumps(model))):
        for name in set(PROPERTIES) - {"report", "" if model.center else "correlations"}:
            assert_array_equal(getattr(loaded, name), getattr(model, name), name)
        for rows in (X, X[0]) if kind == "huge" else (X, X[0], np.float32(X), np.float32(X[0])):
            scores = model.project(rows)
            assert loaded.project(rows).tobytes() == scores.tobytes()
            assert loaded.recover(scores).tobytes() == model.recover(scores).tobytes()
        assert loaded.report == model.report
        assert loaded.__getstate__()[0] == path.read_bytes()


@pytest.mark.parametrize("n", [0, 1, 20, 150])
def test_a_loaded_accumulator_goes_on(n, path):
    total = Accumulator(5).update(X[:n])
    total.save(path)
    assert state_of(total) == path.read_bytes()
    loaded = Accumulator.load(path).update(X[n:])
    assert loaded.max_components == 5
    assert_contract(loaded.fit(), X, 5)


@both_versions
def test_a_stored_model(version):
    model = eigenpca.load(DATA / f"model-v{version}.pca")
    assert_allclose(model.components, np.array([[6, 2, 3], [-3, 6, 2]]) / 7, 1e-14)
    assert_allclose(model.explained_variance, [441, 196], 1e-14)
    assert_allclose(model.total_variance, 686, 1e-14)
    assert_allclose(model.feature_variance, [364, 189, 133], 1e-14)
    assert_array_equal([model.mean, model.scale], [CENTRE, [1, 1, 1]])
    assert_allclose(model.project(BOX), CORNERS[:, :2] * [1, -1], 1e-14)
    assert (model.n_samples, model.total_weight, model.ddof) == (8, 8, 0)
    assert (model.center, model.whiten, model.feature_names) == (True, True, NAMES)
    assert model.report[:2] == ("covariance", "float64")
    assert [attempt.outcome for attempt in model.report.attempts] == ["accepted"] * (version - 1)
    assert model.q_limit() == pytest.approx(eigenpca.fit(BOX, 2, ddof=0).q_limit(), rel=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_pickles_of_each_release(release):
    held = pickle.loads((DATA / f"objects-{release}.pickle").read_bytes())
    frame = pd.DataFrame(BOX, columns=[2001, 2002, 2003])
    for model in (held["model"], held["accumulator"].fit(2)):
        assert_contract(model, BOX, 2)
        assert list(model.recover(model.project(frame)).columns) == [2001, 2002, 2003]
    for pca in (held["estimator"], held["streaming estimator"].partial_fit(BOX[4:])):
        assert_allclose(pca.transform(BOX), CORNERS[:, :2] * [21, -14], 1e-13)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickles_of_what_release_0_2_0_added():
    held = pickle.loads((DATA / "objects-0.2.0.pickle").read_bytes())
    scores = CORNERS[:, :2] * [21, -14]
    assert_allclose(held["incremental"].partial_fit(BOX[4:]).transform(BOX), scores, 1e-13)
    assert_allclose(held["truncated"].transform(BOX - CENTRE), scores, 1e-13)
    assert_allclose(held["float32 estimator"].transform(np.float32(BOX)), scores, 1e-5)
    assert_allclose(held["rotation"].project(BOX), eigenpca.fit(BOX, 2).rotate().project(BOX))


def test_a_stored_model_with_feature_weights():
    model = eigenpca.load(DATA / "model-weighted-v2.pca")
    assert model.feature_weights.tolist() == [2, 0, 1]
    expected = Reference(BOX[:, [0, 0, 2]]).explained_variance[:2]
    assert_allclose(model.explained_variance, expected, 1e-13)
    assert_allclose(model.recover(model.project(BOX)), BOX * [1, np.nan, 1], atol=1e-12)


def test_a_stored_accumulator_that_leaves_a_column_out():
    total = Accumulator.load(DATA / "accumulator-left-out-v2.pca")
    assert fields_of(state_of(total))["flags"] & 4
    model = total.update(2 * BOX * [1, np.nan, 1]).fit()
    expected = Reference(np.vstack([BOX, 2 * BOX])[:, [0, 2]]).explained_variance
    assert_allclose(model.explained_variance, expected, 1e-13)


@pytest.mark.parametrize(
    ("kind", "rows"), [("held", np.int16(BOX[:3])), ("sparse", np.diag(np.arange(1.0, 9))[:2])]
)
def test_a_stored_accumulator_that_holds_its_rows(kind, rows):
    total = Accumulator.load(DATA / f"accumulator-{kind}-v2.pca")
    assert fields_of(state_of(total))["flags"] & 8
    weights = np.arange(1, len(rows) + 1)
    assert_contract(total.fit(), rows, weights=weights)


@pytest.mark.parametrize(
    ("form", "rows", "weight", "limit"),
    [("rows", BOX[:4], 1, None), ("scatter", BOX, 2, 3), ("triangle", FLAT_BOX, 1, None)],
)
@both_versions
def test_a_stored_accumulator(version, form, rows, weight, limit):
    total = Accumulator.load(DATA / f"accumulator-{form}-v{version}.pca")
    assert (form_of(total), total.max_components, total.feature_names) == (form, limit, NAMES)
    assert_contract(total.fit(), rows, weights=np.full(len(rows), weight))
    weights = [weight] * len(rows) + [1] * 8
    assert_contract(total.update(2 * BOX).fit(), np.vstack([rows, 2 * BOX]), weights=weights)


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_saved_again_whole_in_version_2(name):
    data = (DATA / name).read_bytes()
    first = from_bytes(name, data)
    saved = first.__getstate__()[0]
    again = from_bytes(name, saved)
    assert (saved[8], again.__getstate__()[0]) == (2, saved)
    assert (saved == data) == (data[8] == 2)
    if not name.startswith("model"):
        first, again = first.fit(1), again.fit(1)
    assert (again.report, again.q_limit()) == (first.report, first.q_limit())
    assert_array_equal(again.project(rows_for(name)), first.project(rows_for(name)))


def test_the_page_reads_a_model_with_numpy(path, monkeypatch):
    model = MODELS["wide, with a null component"]()
    model.save(path)
    monkeypatch.chdir(path.parent)
    (code,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    found = {}
    exec(code, found)
    for name in ("mean", "scale", "feature_variance", "components"):
        assert_array_equal(found[name], getattr(model, name))
    assert_array_equal(found["variance"], model.explained_variance)
    assert found["null"].tolist() == [False] * 4 + [True]
    path.write_bytes(path.read_bytes().replace(model.mean.tobytes(), model.scale.tobytes()))
    with pytest.raises(AssertionError):
        exec(code, {})


@pytest.mark.parametrize("form", ["rows", "scatter", "triangle"])
def test_the_page_describes_an_accumulator(form):
    rows = {"rows": BOX[:4], "scatter": np.vstack([BOX, BOX]), "triangle": FLAT_BOX}[form]
    data = (DATA / f"accumulator-{form}-v2.pca").read_bytes()
    fields = fields_of(data)
    assert (fields["d"], fields["total_weight"], fields["epsilon"]) == (3, len(rows), 2.0**-52)
    mean = np.frombuffer(data, "<f8", 9, 96).reshape(3, 3).sum(axis=0)
    assert_allclose(mean, rows.mean(axis=0), 1e-15)
    root, scatter = np.zeros((2, 3, 3))
    if form == "rows":
        root = np.frombuffer(data, "<f8", 3 * fields["waiting"], 168).reshape(-1, 3)
    elif form == "triangle":
        assert np.frombuffer(data, "<i8", 1, 216) == 1
        root[np.triu_indices(3)] = np.frombuffer(data, "<f8", 6, 232)
    else:
        scatter[np.tril_indices(3)] = np.frombuffer(data, "<f8", 6, 216)
    expected = np.cov(rows.T) * (len(rows) - 1)
    assert_allclose(np.tril(scatter + root.T @ root), np.tril(expected), 1e-13)


@pytest.mark.parametrize("route", [np.asarray, lambda rows: iter(np.split(rows, 2))])
@pytest.mark.parametrize("shape", [(3000, 40), (40, 3000), (600, 512)])
def test_discarded_variances_are_stored_as_shares(shape, route):
    variances = 100 / np.arange(1, min(shape))
    model = eigenpca.fit(route(with_spectrum(*shape, np.sqrt(variances))), 5)
    for kept in (5, 2):
        data = model.truncate(kept).__getstate__()[0]
        assert fields_of(data)["flags"] & 4
        expected = np.r_[variances[kept:], 0] / variances.sum()
        assert_allclose(discarded_shares(data), expected, 1e-8, 1e-15)


def test_unknown_power_sums_stay_unknown(path):
    rows = with_spectrum(700, 600, 1 / np.arange(1, 30))
    eigenpca.fit(rows, 2, solver="krylov").save(path)
    assert not fields_of(path.read_bytes())["flags"] & 4
    with pytest.raises(ValueError, match="not kept"):
        eigenpca.load(path).q_limit()


@pytest.mark.parametrize("name", FILES)
def test_every_truncation_and_every_flipped_bit_is_refused(name):
    data = (DATA / name).read_bytes()
    for length in range(1, len(data)):
        with pytest.raises(ValueError, match="truncated"):
            from_bytes(name, data[:length])
    for length in range(24, len(data) - 4):
        with pytest.raises(ValueError, match="damaged"):
            from_bytes(name, sealed(data[:length]))
    for at, bit in itertools.product(range(len(data)), range(8)):
        with pytest.raises(ValueError, match=r"damaged|truncated|newer|not an eigenpca file"):
            from_bytes(name, data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :])


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: b"", "not an eigenpca file"),
        (lambda data: pickle.dumps(X), "not an eigenpca file"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\0", "damaged"),
        (lambda data: sealed(data[:-4] + bytes(8)), "longer than its sizes say"),
        (lambda data: data[:16] + b"\xff" * 8 + data[24:], "truncated"),
        (lambda data: altered(data, 8, "I", 3), "version 3, which is newer.*upgrade"),
        (lambda data: altered(data, 48, "q", 16), "a feature that is newer.*upgrade"),
        (lambda data: altered(data, 12, "I", 3), "unknown kind"),
        (lambda data: state_of(Accumulator()), "holds an accumulator"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(damage, complaint, path):
    path.write_bytes(damage((DATA / "model-v2.pca").read_bytes()))
    with pytest.raises(ValueError, match=rf"model\.pca: .*{complaint}"):
        eigenpca.load(path)


def test_a_model_is_not_an_accumulator():
    with pytest.raises(ValueError, match="holds a model"):
        Accumulator.load(DATA / FILES[0])


@pytest.mark.parametrize("name", FILES)
def test_a_right_checksum_does_not_excuse_a_wrong_field(name):
    data = (DATA / name).read_bytes()
    for field, (at, code) in (MODEL_FIELDS if name.startswith("model") else STREAM_FIELDS).items():
        wrong = [-1, np.nan, np.inf] if code == "d" else [-1, -(2**63)]
        if field in ("k", "d", "waiting", "listed", "attempts"):
            wrong += [2**31, 2**40, 2**60, 2**61 + 3, 2**63 - 1]
        for value in wrong:
            with pytest.raises(ValueError, match="damaged"):
                from_bytes(name, altered(data, at, code, value))


@pytest.mark.parametrize("name", FILES)
def test_any_altered_file_is_refused_or_gives_finite_numbers(name):
    data = (DATA / name).read_bytes()
    values = [("q", 0), ("q", 1), ("q", 2), ("q", 2**59), ("d", 1e308), ("d", -1e-300), ("d", 1.5)]
    used, rows = 0, rows_for(name)
    for at, (code, value) in itertools.product(range(24, len(data) - 12, 8), values):
        with suppress(ValueError, RuntimeError):
            loaded = from_bytes(name, altered(data, at, code, value))
            model = loaded if name.startswith("model") else loaded.merge(loaded).update(rows).fit()
            results = [model.singular_values, model.explained_variance_ratio, model.project(rows)]
            assert all(np.isfinite(result).all() for result in results), (at, value)
            used += 1
    assert used > 0


def test_a_name_that_is_not_utf8_does_not_fail_after_loading():
    data = sealed((DATA / FILES[0]).read_bytes()[:-4].replace(b"mass", b"m\xffss"))
    try:
        outcome = from_bytes(FILES[0], data).feature_names[1]
    except ValueError as error:
        outcome = str(error)
    assert outcome == NAMES[1] or "damaged" in outcome


def test_trouble_with_the_file_system_is_an_oserror(tmp_path):
    model = eigenpca.fit(BOX)
    special = "NUL" if IS_WINDOWS else tmp_path / "pipe"
    if not IS_WINDOWS:
        os.mkfifo(special)
    before = list(tmp_path.iterdir())
    for action in (model.save, eigenpca.load, Accumulator().save, Accumulator.load):
        with pytest.raises(FileNotFoundError, match="absent"):
            action(tmp_path / "absent" / "model.pca")
        with pytest.raises(IsADirectoryError):
            action(tmp_path)
        with pytest.raises(OSError, match=r"pipe|NUL"):
            action(special)
    assert list(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "name",
    ["größe 1.pca", "模型-модель-نموذج-🙂.pca", "x" * 255],
    ids=["latin", "other scripts", "longest"],
)
def test_relative_paths(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    eigenpca.fit(BOX).save(name)
    assert eigenpca.load(name).n_features == 3
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


def test_an_error_names_a_path_in_any_script(tmp_path):
    path = tmp_path / "模型-модель-🙂.pca"
    with pytest.raises(FileNotFoundError) as absent:
        eigenpca.load(path)
    assert absent.value.filename == str(path)
    path.write_bytes(b"a,b\n1,2\n")
    with pytest.raises(ValueError, match=re.escape(str(path))):
        eigenpca.load(path)


@pytest.mark.parametrize("exists", [True, False], ids=["to a file", "to no file yet"])
def test_saving_follows_a_link(exists, path):
    link = path.with_name("latest.pca")
    with suppress(OSError):
        link.symlink_to(path.name)
    if IS_WINDOWS and not link.is_symlink():
        pytest.skip("this user cannot make symbolic links")
    if exists:
        path.touch()
    eigenpca.fit(BOX).save(link)
    assert link.is_symlink()
    assert eigenpca.load(path).n_features == 3


def test_saving_keeps_permissions(path):
    path.touch()
    path.chmod(0o640)
    before = path.stat().st_mode
    eigenpca.fit(BOX).save(path)
    assert path.stat().st_mode == before


SAVE_PAST_A_SIZE_LIMIT = """
    import resource, signal, sys
    import eigenpca, numpy as np
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    try:
        eigenpca.fit(np.eye(100)).save(sys.argv[1])
    except OSError as error:
        print(error.errno)
"""


def test_a_failed_save_leaves_the_old_file_and_no_other(path):
    path.write_bytes(b"old")
    if IS_WINDOWS:  # where an open file cannot be replaced
        with path.open(), pytest.raises(PermissionError):
            eigenpca.fit(BOX).save(path)
    else:
        assert int(child.run(SAVE_PAST_A_SIZE_LIMIT, path)) == errno.EFBIG
    assert [entry.read_bytes() for entry in path.parent.iterdir()] == [b"old"]


def test_a_save_killed_in_mid_write_leaves_a_whole_file(path):
    eigenpca.fit(BOX).save(path)
    code = """
    import sys, eigenpca, numpy as np
    model = eigenpca.fit(np.eye(10, 200_000))
    while True:
        model.save(sys.argv[1])
    """
    with child.started(code, path) as process:
        while len(list(path.parent.iterdir())) == 1:
            assert process.poll() is None
    assert eigenpca.load(path).n_features in (3, 200_000)


def test_a_reader_never_sees_half_a_save(path):
    models = [eigenpca.fit(X, k) for k in (1, 12)]
    models[0].save(path)

    def save_and_load(turn):
        models[turn % 2].save(path)
        return eigenpca.load(path).n_components

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, range(60))) <= {1, 12}
