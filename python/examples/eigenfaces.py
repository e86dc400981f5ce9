"""Eigenfaces: compress faces to the components that hold 99% of their variance, and recover them.

Writes eigenfaces.png in the working directory.
"""

import argparse
import itertools
import math
import time
from pathlib import Path

import eigenpca
import matplotlib.pyplot as plt
import numpy as np
import scipy.io
import scipy.ndimage
import skimage.data

ACROSS = 10


def read_faces(path: Path | None) -> np.ndarray:
    if path is None:
        return skimage.data.lfw_subset()[:100].reshape(100, -1)
    if path.suffix.lower() == ".mat":
        arrays = [v for v in scipy.io.loadmat(path).values() if isinstance(v, np.ndarray)]
        faces = max(arrays, key=np.size)
    elif path.suffix.lower() == ".npy":
        faces = np.load(path)
    else:
        raise ValueError("it is neither a .mat nor a .npy file")
    if faces.ndim != 2 or len(faces) < 10:
        raise ValueError(f"it needs at least 10 images, one a row, but its shape is {faces.shape}")
    if faces.dtype.kind not in "fiu" or not np.isfinite(faces).all():
        raise ValueError("its pixels are not all finite numbers")
    return faces


def with_variants(faces: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each face and its mirror image, moved by up to a pixel each way, and their weights.

    The moved ones count for little, so that they do not blur the mean and the first eigenfaces.
    """
    images = faces.reshape(-1, *shape)
    images = np.concatenate([images, images[:, :, ::-1]])
    moves = itertools.product([0], [0, -1, 1], [0, -1, 1])
    moved = [scipy.ndimage.shift(images, move, order=0, mode="nearest") for move in moves]
    weights = np.repeat([1] + 8 * [0.05], len(images))
    return np.reshape(moved, (-1, faces.shape[1])), weights


def upright_order(mean_face: np.ndarray, shape: tuple[int, int]) -> str:
    """Whether the pixels run along rows or down columns: upright, a face is symmetric."""

    def asymmetry(order: str) -> float:
        # Lines cut at the wrong length can look symmetric too, but they make a rough picture.
        face = mean_face.reshape(shape, order=order)
        roughness = np.abs(np.diff(face, axis=0)).mean() + np.abs(np.diff(face, axis=1)).mean()
        return roughness * np.abs(face - face[:, ::-1]).mean()

    return min("CF", key=asymmetry)


def recovered(model: eigenpca.Model, k: int, faces: np.ndarray) -> np.ndarray:
    leading = model.truncate(k)
    return leading.recover(leading.project(faces))


def draw(model: eigenpca.Model, held_out: np.ndarray, **layout) -> None:
    k = model.n_components
    faces = held_out[:: max(len(held_out) // ACROSS, 1)][:ACROSS]
    limits = (faces.min(), faces.max())
    tall = layout["shape"][0] / layout["shape"][1]
    figure = plt.figure(figsize=(9, 1.1 + 4.3 * min(tall, 2)), layout="constrained")
    panels = figure.subplot_mosaic(
        [["mean", "eigenfaces"], ["growing"] * 2, ["held out"] * 2],
        height_ratios=[2.45, 1.22, 2],
        width_ratios=[1, 4],
    )

    def show(panel: str, title: str, rows, **options) -> None:
        ax = eigenpca.plot.images(rows, ax=panels[panel], **layout, **options)
        ax.set_title(title, loc="left", fontsize=11)

    darkest = model.mean.min() - np.ptp(model.mean) / 3
    show("mean", "The mean face", model.mean, limits=(darkest, model.mean.max()))
    title = "Eigenfaces, with their share of the variance"
    show("eigenfaces", title, model, max_images=16, columns=8)

    face = faces[len(faces) * 7 // 10]
    counts = np.unique(np.geomspace(min(2, k), k, ACROSS - 1).round().astype(int))
    rows = [*(recovered(model, count, face) for count in counts), face]
    titles = [*(f"k = {count}" for count in counts), "Original"]
    title = "A face that was not fitted, from the mean and k eigenfaces"
    show("growing", title, rows, columns=ACROSS, titles=titles, limits=(face.min(), face.max()))

    rows = np.vstack([faces, recovered(model, k, faces)])
    labels = ["Original", f"k = {k}"]
    title = f"Faces that were not fitted, above their recoveries from {k} numbers each"
    show("held out", title, rows, columns=len(faces), row_labels=labels, limits=limits)
    figure.savefig("eigenfaces.png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a .mat or .npy with one image a row")
    parser.add_argument("--shape", nargs=2, type=int, metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--order", choices=["C", "F"], help="pixels along rows, or down columns")
    arguments = parser.parse_args()
    try:
        faces = read_faces(arguments.data)
    except (OSError, ValueError, scipy.io.matlab.MatReadError) as error:
        parser.error(f"cannot use {arguments.data}: {error}")
    n, d = faces.shape
    shape = tuple(arguments.shape or (math.isqrt(d),) * 2)
    if math.prod(shape) != d:
        parser.error(f"{d} pixels are not {shape[0]} x {shape[1]}; pass --shape HEIGHT WIDTH")

    is_held_out = np.arange(n) % 10 == 9
    fitted, held_out = faces[~is_held_out], faces[is_held_out]
    described = f"{len(fitted)} fitted and {len(held_out)} held out, of {d} pixels"
    weights = None
    if arguments.data is None:
        # 90 faces span too little of what a face can be: others would come back as strangers.
        fitted, weights = with_variants(fitted, shape)
        described += f"; mirrored and moved, the fitted make {len(fitted)}"
    start = time.perf_counter()
    model = eigenpca.fit(fitted, variance=0.99, scale=True, weights=weights)
    model.recover(model.project(held_out))
    elapsed = time.perf_counter() - start

    k = model.n_components
    print(f"faces:           {described}")
    print(f"k:               {k} components keep 99% of the variance")
    print(f"error, fitted:   {model.error_ratio(fitted, weights=weights):.1%} of the variation")
    print(f"error, held out: {model.error_ratio(held_out):.1%} of the variation")
    if len(fitted) < d:
        print("                 (larger, since so few faces span only part of what a face can be)")
    print(f"size ratio:      {d / k:.1f} to 1 ({k} numbers a face instead of {d})")
    print(f"time:            {1000 * elapsed:.1f} ms to fit, project and recover")
    print(f"kernel set:      {model.report.kernels}")

    order = arguments.order or upright_order(model.mean, shape)
    draw(model, held_out, shape=shape, order=order)
    print(f"picture:         {Path('eigenfaces.png').resolve()}")


if __name__ == "__main__":
    main()
