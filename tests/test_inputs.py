"""Anything that NumPy can view as a real matrix is read exactly as stored, and left alone."""

import array
from decimal import Decimal
from fractions import Fraction

import eigenpca
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import LAYOUTS, assert_contract, assert_projection, checked_fit

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g"]
ROWS = [[1, 2, 0], [4, 3, 1], [0, 7, 5], [2, 2, 9]]


def filled(n, d, dtype):
    """Rows that use the sign and every byte of their type."""
    rng = np.random.default_rng(6)
    if dtype == "?":
        return rng.random((n, d)) < 0.4
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal((n, d)).astype(dtype) / 3
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (n, d), dtype, endpoint=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n", "d"), [(261, 27), (27, 101)])
def test_every_type_in_every_layout(n, d, layout, dtype):
    original = filled(n, d, dtype)
    X = LAYOUTS[layout](original.copy())
    model = checked_fit(X, 5)
    assert_projection(model, X)
    assert_projection(model, X[:2])
    assert_array_equal(X, original)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", ["spaced", "reversed", "unaligned", "byte-swapped"])
def test_weights_of_every_type_and_layout(layout, dtype):
    weights = LAYOUTS[layout]((np.arange(600)[:, None] % 3).astype(dtype))[:, 0]
    checked_fit(filled(600, 4, "f8"), weights=weights)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("solver", ["auto", "gram", "svd"])
def test_cells_that_share_memory(dtype, solver):
    line = filled(1, 300, dtype)[0]
    checked_fit(np.lib.stride_tricks.sliding_window_view(line, 40), solver=solver)
    checked_fit(np.broadcast_to(line[:40], (70, 40)), center=False, solver=solver)
    checked_fit(np.broadcast_to(line[:70, None], (70, 40)), solver=solver)


def test_a_field_of_records():
    records = np.zeros((50, 6), [("flag", "u1"), ("value", "f8")])
    records["value"] = filled(50, 6, "f8")
    checked_fit(records["value"])


def test_a_file_mapped_read_only(tmp_path):
    np.save(tmp_path / "rows.npy", filled(300, 20, "f4"))
    checked_fit(np.load(tmp_path / "rows.npy", mmap_mode="r"), scale=True)


@pytest.mark.parametrize("order", "CF")
def test_any_byte_but_zero_is_true(order):
    stored = np.asarray(filled(300, 70, "u1") % 4 * 85, order=order)
    assert_contract(eigenpca.fit(stored.view(bool), 5), stored != 0)


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return np.array(ROWS, dtype)


@pytest.mark.parametrize(
    "X",
    [
        ROWS,
        tuple(map(tuple, ROWS)),
        [np.array(row) for row in ROWS],
        [array.array("i", row) for row in ROWS],
        [[Fraction(cell) for cell in row] for row in ROWS],
        [[Decimal(cell) for cell in row] for row in ROWS],
        np.array(ROWS, object),
        np.array(ROWS).view(np.matrix),
        np.ma.array(ROWS, mask=False),
        memoryview(np.array(ROWS)),
        Convertible(),
    ],
    ids=lambda X: type(X).__name__,
)
def test_whatever_numpy_converts(X):
    model = eigenpca.fit(X, 2)
    assert_contract(model, np.array(ROWS), 2)
    assert_array_equal(model.project(X), model.project(np.array(ROWS)))


def test_options_may_be_numpy_scalars():
    checked_fit(ROWS, np.uint8(2), scale=np.True_, ddof=np.int64(0), threads=np.int32(2))
    checked_fit(ROWS, variance=np.float32(0.5), weights=(1, 2, 0, 1), solver=np.str_("svd"))


def test_an_array_that_offers_only_dlpack():
    class Foreign:
        def __dlpack__(self, **options):
            return np.array(ROWS).__dlpack__(**options)

        def __dlpack_device__(self):
            return np.array(ROWS).__dlpack_device__()

    assert_contract(eigenpca.fit(Foreign()), np.array(ROWS))
