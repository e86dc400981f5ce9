"""Eigenfaces: compress faces to the components that hold 99% of their variance, and recover them.

Writes eigenfaces.png in the working directory.
"""

import argparse
import math
import time
from pathlib import Path

import eigenpca
import eigenpca.plot
import matplotlib.pyplot as plt
import numpy as np
import scipy.io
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
    return faces


def upright_order(mean_face: np.ndarray, shape: tuple[int, int]) -> str:
    """Whether the pixels run along rows or down columns: upright, a face is symmetric."""

    def asymmetry(order: str) -> float:
        # Lines cut at the wrong length can look symmetric too, but they make a rough picture.
        face = mean_face.reshape(shape, order=order)
        roughness = np.abs(np.diff(face, axis=0)).mean() + np.abs(np.diff(face, axis=1)).mean()
        return roughness * np.abs(face - face[:, ::-1]).mean()

    return min("CF", key=asymmetry)


def draw(model: eigenpca.Model, fitted: np.ndarray, held_out: np.ndarray, **layout) -> None:
    figure, panels = plt.subplots(
        3, figsize=(8, 6.1), height_ratios=[1.24, 1, 1], layout="constrained"
    )
    eigenpca.plot.images(model, max_images=2 * ACROSS, columns=ACROSS, ax=panels[0], **layout)
    panels[0].set_title("Eigenfaces, with their share of the variance", loc="left")
    for ax, name, faces in zip(panels[1:], ("Fitted", "Held-out"), (fitted, held_out), strict=True):
        originals = faces[:: max(len(faces) // ACROSS, 1)][:ACROSS]
        both = np.vstack([originals, model.recover(model.project(originals))])
        limits = (originals.min(), originals.max())
        eigenpca.plot.images(both, columns=len(originals), limits=limits, ax=ax, **layout)
        recovery = f"their recoveries from {model.n_components} components"
        ax.set_title(f"{name} faces, above {recovery}", loc="left")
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
    start = time.perf_counter()
    model = eigenpca.fit(fitted, variance=0.99, scale=True)
    model.recover(model.project(held_out))
    elapsed = time.perf_counter() - start

    k = model.n_components
    print(f"faces:           {len(fitted)} fitted and {len(held_out)} held out, of {d} pixels")
    print(f"k:               {k} components keep 99% of the variance")
    print(f"error, fitted:   {model.error_ratio(fitted):.1%} of the variation")
    print(f"error, held out: {model.error_ratio(held_out):.1%} of the variation")
    if len(fitted) < d:
        print("                 (larger, since so few faces span only part of what a face can be)")
    print(f"size ratio:      {d / k:.1f} to 1 ({k} numbers a face instead of {d})")
    print(f"time:            {1000 * elapsed:.1f} ms to fit, project and recover")
    print(f"kernel set:      {model.report.kernels}")

    order = arguments.order or upright_order(model.mean, shape)
    draw(model, fitted, held_out, shape=shape, order=order)
    print(f"picture:         {Path('eigenfaces.png').resolve()}")


if __name__ == "__main__":
    main()
