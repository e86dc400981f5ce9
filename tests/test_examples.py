"""The examples run, and show what they set out to show."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import scipy.io
import skimage.data
from matplotlib import pyplot
from numpy.testing import assert_allclose

EXAMPLES = Path(__file__).resolve().parents[1] / "python" / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def output_of(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    yield output_of
    pyplot.close("all")


def numbers(pattern, text):
    return [float(number) for number in re.findall(pattern.replace("#", r"([\d.]+)"), text)]


def assert_picture(name):
    assert pyplot.imread(f"{name}.png")[..., :3].std() > 0.05


def panel(name):
    return next(ax for ax in pyplot.gcf().axes if ax.get_label() == name)


def tiles(name, shape):
    """The pictures of a panel, in reading order."""
    sheet = panel(name).images[0].get_array()
    solid = sheet[~sheet.mask.all(axis=1)][:, ~sheet.mask.all(axis=0)]
    return solid.reshape(-1, shape[0], solid.shape[1] // shape[1], shape[1]).swapaxes(1, 2)


def first_face_drawn(shape):
    return tiles("held out", shape)[0, 0]


def test_a_csv_with_gaps_becomes_a_rotated_table(run):
    table = run("rotated_table")
    assert numbers(r"flavanoids +#", table)[0] > 0.8
    assert "RC2" in table
    assert_picture("rotated_table")
    assert pyplot.gca().get_legend().get_texts()[0].get_text() == "RC1"


@pytest.mark.parametrize("name", ["walkthrough", "digits", "biplot"])
def test_pictures(run, name):
    assert "%" in run(name)
    assert_picture(name)


def test_denoising_lowers_the_error(run):
    noisy, denoised = numbers("# rms", run("denoising"))
    assert denoised < 0.75 * noisy
    assert_picture("denoising")
    labels = pyplot.gca().get_yticklabels()
    assert [label.get_text().split()[0] for label in labels] == ["Clean", "Noisy", "From"]
    assert min(label.get_window_extent().x0 for label in labels) >= 0


def test_the_classifier_keeps_its_accuracy(run):
    output = run("classifier")
    plain, reduced = numbers("#% right", output)
    assert reduced > plain - 1 > 95
    assert len(numbers("in # s", output)) == 2


def test_kernel_features_separate_the_rings(run):
    plain, kernel = numbers("#% right", run("rings"))
    assert plain < 70 < 99 < kernel
    assert_picture("rings")


def test_eigenfaces(run):
    output = run("eigenfaces")
    fitted, held_out = numbers("#% of the variation", output)
    assert fitted <= 1 < held_out < 10
    (k,) = numbers("# components", output)
    assert numbers("# to 1", output) == [round(625 / k, 1)]
    assert re.search(r"[\d.]+ ms.*\nkernel set: +(portable|avx2|avx512)", output)
    assert_picture("eigenfaces")

    faces = skimage.data.lfw_subset()[:100]
    originals, recoveries = tiles("held out", (25, 25))
    assert_allclose(originals, faces[9::10])
    nearest = ((recoveries[:, None] - faces) ** 2).sum(axis=(2, 3)).argmin(axis=1)
    assert list(nearest) == list(range(9, 100, 10))

    *growing, original = tiles("growing", (25, 25))[0]
    errors = [np.std(face - original) for face in growing]
    assert len(errors) == 9
    assert errors == sorted(errors, reverse=True)
    mean = panel("mean").images[0].get_array()
    assert np.corrcoef(mean.ravel(), faces.mean(axis=0).ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("file", "order", "width"),
    [
        ("faces.mat", "F", 25),
        ("faces.npy", "C", 25),
        ("faces.npy", "F", 25),
        ("faces.mat", "F", 21),
    ],
)
def test_faces_from_a_file_come_out_upright(run, file, order, width):
    margin = (25 - width) // 2
    faces = skimage.data.lfw_subset()[:40, :, margin : margin + width]
    rows = faces.reshape(40, -1, order=order)
    if file.endswith(".mat"):
        scipy.io.savemat(file, {"person": np.arange(40), "fea": rows})
    else:
        np.save(file, rows)
    run("eigenfaces", file, *([] if width == 25 else ["--shape", 25, width]))
    assert_allclose(first_face_drawn((25, width)), faces[9])


def test_orl_faces_come_out_upright(run, shared_data):
    path = shared_data("ORL_32x32.mat")
    run("eigenfaces", path)
    assert_allclose(first_face_drawn((32, 32)), scipy.io.loadmat(path)["X"][9].reshape(32, 32).T)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("absent.npy", "cannot use absent.npy"),
        ("faces.txt", "neither"),
        ("oblong.npy", "--shape H"),
        ("holed.npy", "not all finite"),
    ],
)
def test_eigenfaces_says_what_is_wrong_with_a_file(run, capsys, file, message):
    np.save("oblong.npy", np.ones((20, 12)))
    np.save("holed.npy", np.full((20, 16), np.nan))
    with pytest.raises(SystemExit):
        run("eigenfaces", file)
    assert message in capsys.readouterr().err.splitlines()[-1]
