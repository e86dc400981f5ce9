"""A model in as few bytes as its accuracy allows, for an estimator's pickle.

The model's file is nearly all float64. Its bytes are sorted by their place in a number, so that
those of the exponents, and those that were rounded off, lie together and compress.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model import Model

Packed = tuple[list[bytes], int, list[Any] | None]
"""The eight compressed planes of bytes, the length of the file, and the columns' labels."""

_WORD = 8
_CHECKSUM = 4
# Without these bits a component moves by 2^-36, and its product with the rows by 2^-36 s1. That is
# 1.5% of float32's allowance, 1e-5 s_i, where s_i / s1 is _FAINT. Fainter ones are kept whole.
_SPARE_BITS = 16
_FAINT = 1e-4
_SAMPLE = 1024


def pack(model: Model, *, is_float32: bool) -> Packed:
    data, labels = model.__getstate__()
    if is_float32:
        data = _with_components(data, model.components, _shortened(model))
    words = np.frombuffer(data + bytes(-len(data) % _WORD), np.uint8).reshape(-1, _WORD)
    return [_compressed(plane.tobytes()) for plane in words.T], len(data), labels


def unpack(packed: Packed) -> Model:
    planes, length, labels = packed
    words = np.column_stack([np.frombuffer(zlib.decompress(plane), np.uint8) for plane in planes])
    model = Model.__new__(Model)
    model.__setstate__((words.reshape(-1)[:length].tobytes(), labels))
    return model


def _shortened(model: Model) -> NDArray[np.float64]:
    """Rounds to odd, which leaves each entry's nearest float32 what it was."""
    components = model.components.copy()
    clear = np.count_nonzero(model.singular_values >= _FAINT * model.singular_values[0])
    bits = components[:clear].view(np.int64)
    spare = (1 << _SPARE_BITS) - 1
    bits |= (bits & spare) + spare
    bits &= ~spare
    return components


def _with_components(data: bytes, old: NDArray[np.float64], new: NDArray[np.float64]) -> bytes:
    before, _, after = data[:-_CHECKSUM].partition(old.astype("<f8", copy=False).tobytes())
    body = b"".join([before, new.astype("<f8", copy=False).tobytes(), after])
    return body + zlib.crc32(body).to_bytes(_CHECKSUM, "little")


def _compressed(plane: bytes) -> bytes:
    """Deflating is slow, so a plane whose sample looks random is only stored."""
    sample = plane[:: len(plane) // _SAMPLE + 1]
    is_random = len(zlib.compress(sample)) > 0.95 * len(sample)
    packer = zlib.compressobj(0 if is_random else 1, strategy=zlib.Z_RLE)
    return packer.compress(plane) + packer.flush()
