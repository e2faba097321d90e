"""The options for a notice's wording, which `notice` and `why` share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from suffice.cli.options import split
from suffice.errors import SufficeError, first_line, suggestion
from suffice.explainer.letters import NoticeOptions

WordingFile = Annotated[
    Path | None, Option("--wording", metavar="FILE", help="A TOML file of names, wording, codes and barred columns.")
]
Barred = Annotated[str | None, Option("--barred", metavar="A,B", help="Columns that a notice may not name.")]

_KEYS = ("names", "wording", "codes", "barred")


def notice_options(k: int, path: Path | None, barred: str | None) -> NoticeOptions:
    try:
        given: dict[str, Any] = {} if path is None else tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise SufficeError(f"Cannot read {path} as TOML: {first_line(error)}") from error
    for key in given.keys() - set(_KEYS):
        raise SufficeError(f"{path} has the key {key!r}, which means nothing here.{suggestion(key, _KEYS)}")
    listed = given.pop("barred", [])
    return NoticeOptions(
        k, barred=[*(listed if isinstance(listed, list) else [listed]), *(split(barred) or ())], **given
    )
