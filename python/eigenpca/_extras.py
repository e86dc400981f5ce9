"""Optional dependencies, imported on first use."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around an import: says which extra brings what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        error.msg += f'; in eigenpca\'s folder, run: pip install ".[{name}]"'
        raise
