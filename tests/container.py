"""Reads and alters the fields of a saved file, by the offsets in docs/model-file.md."""

import struct
import zlib

import eigenpca
import numpy as np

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
    "effective rows": (112, "d"),
    "listed": (120, "q"),
    "attempts": (128, "q"),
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


def model_from(data):
    model = eigenpca.Model.__new__(eigenpca.Model)
    model.__setstate__((data, None))
    return model


def discarded_shares(data):
    fields = fields_of(data)
    k, d = fields["k"], fields["d"]
    return np.frombuffer(data, "<f8", fields["listed"], 152 + 8 * (3 * d + 2 * k + k * d))


def as_version_1(model):
    """What format version 1 holds of a model without names: of the discarded shares, three sums."""
    data = model.__getstate__()[0]
    k, d = model.components.shape
    body = bytearray(data[: 152 + 8 * (3 * d + 2 * k + k * d)]) + bytes(8)
    struct.pack_into("<I", body, 8, 1)
    struct.pack_into(
        "<3d3q", body, 88, *(np.sum(discarded_shares(data) ** p) for p in (1, 2, 3)), 1, 2, 0
    )
    return sealed(body)


def altered(data, at, code, value):
    """With one number changed, and a checksum that hides the change."""
    body = bytearray(data[:-4])
    struct.pack_into("<" + code, body, at, value)
    return sealed(body)
