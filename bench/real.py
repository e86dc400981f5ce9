"""Real data that comes with Python or its packages, or from a model hub."""

import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import sklearn.datasets
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open
from sklearn.feature_extraction.text import TfidfVectorizer


def patches(image: str, side: int, step: int) -> NDArray[np.uint8]:
    """Squares cut from one of scikit-image's photographs, one a row."""
    photograph = getattr(skimage.data, image)()
    squares = np.lib.stride_tricks.sliding_window_view(photograph, (side, side), axis=(0, 1))
    squares = squares[::step, ::step]
    return squares.reshape(squares.shape[0] * squares.shape[1], -1)


def unit_patches(image: str, side: int, step: int) -> NDArray[np.float32]:
    return patches(image, side, step) / np.float32(255)


def digits() -> NDArray[np.float64]:
    """The UCI handwritten digits, as scikit-learn has them."""
    return np.ascontiguousarray(sklearn.datasets.load_digits().data)


def weights(model: str, ending: str) -> NDArray[np.float32]:
    with safe_open(hf_hub_download(model, "model.safetensors"), "np") as file:
        (name,) = (name for name in file.keys() if name.endswith(ending))  # noqa: SIM118
        return file.get_tensor(name)


def gpt2_tokens() -> NDArray[np.float32]:
    return weights("openai-community/gpt2", "wte.weight")


def minilm_tokens() -> NDArray[np.float32]:
    return weights("sentence-transformers/all-MiniLM-L6-v2", "word_embeddings.weight")


@cache
def source_text(lines: int) -> Any:
    """TF-IDF of the words in Python's standard library, in passages of so many lines."""
    passages = []
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in path.parts:
            text = path.read_text(errors="ignore").splitlines()
            passages += [" ".join(text[i : i + lines]) for i in range(0, len(text), lines)]
    words = TfidfVectorizer(token_pattern="[a-z]{2,}", min_df=2, dtype=np.float32)
    return words.fit_transform(passages)
