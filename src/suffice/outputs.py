"""New files, which never replace another and never look whole unless they are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from suffice.errors import SufficeError


@contextmanager
def file_errors(verb: str, path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SufficeError(f"Cannot {verb} {path}: {error.strerror or error}.") from error


def require_new(path: Path, hint: str = "") -> None:
    if os.path.lexists(path):
        raise SufficeError(f"{path} exists already, and is never overwritten. Choose another name{hint}.")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise SufficeError(f"Cannot write {path}: its folder does not exist, or is read-only.")


@contextmanager
def created(path: Path) -> Iterator[IO[bytes]]:
    """A new file, which takes its name only when it is whole."""
    require_new(path)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    with file_errors("write", path):
        try:
            with draft.open("xb") as file:
                yield file
            require_new(path)
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
