"""Reads and alters the fields of a saved file, by the offsets in docs/model-file.md."""

import struct
import zlib

MODEL_FIELDS = {
    "k": (24, "q"),
    "d": (32, "q"),
    "n_samples": (40, "q"),
    "flags": (48, "q"),
    "total_weight": (56, "d"),
    "ddof": (64, "d"),
    "epsilon": (72, "d"),
    "total_variance": (80, "d"),
    "discarded 1": (88, "d"),
    "discarded 2": (96, "d"),
    "discarded 3": (104, "d"),
    "solver": (112, "q"),
    "precision": (120, "q"),
    "kernels": (128, "q"),
    "passes": (136, "q"),
    "error_estimate": (144, "d"),
}
STREAM_FIELDS = {
    "d": (24, "q"),
    "max_components": (32, "q"),
    "n_samples": (40, "q"),
    "counted": (48, "q"),
    "flags": (56, "q"),
    "form": (64, "q"),
    "waiting": (72, "q"),
    "total_weight": (80, "d"),
    "epsilon": (88, "d"),
}
FORMS = ("rows", "scatter", "triangle")


def fields_of(data):
    layout = {1: MODEL_FIELDS, 2: STREAM_FIELDS}[data[12]]
    return {
        name: struct.unpack_from("<" + code, data, at)[0] for name, (at, code) in layout.items()
    }


def state_of(total):
    """An accumulator's container, which is equal for equal states."""
    return total.__getstate__()[0]


def form_of(total):
    return FORMS[fields_of(state_of(total))["form"]]


def sealed(body):
    """The bytes before a checksum as a whole container, with the right length and checksum."""
    body = bytearray(body)
    struct.pack_into("<Q", body, 16, len(body) + 4)
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def altered(data, at, code, value):
    """With one number changed, and a checksum that hides the change."""
    body = bytearray(data[:-4])
    struct.pack_into("<" + code, body, at, value)
    return sealed(body)
