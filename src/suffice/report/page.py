"""Fills the templates. The style and the scripts go into the page, whose policy lets it load nothing."""

import base64
import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files as resources
from typing import Any

from suffice.errors import counted
from suffice.report.contents import VERDICTS
from suffice.report.figures import share

# Each uses only those before it.
_SCRIPTS = "dom", "data", "address", "search", "drawings", "row", "csv", "list", "main"


def _resource(folder: str, name: str) -> str:
    return resources("suffice.report").joinpath(folder).joinpath(name).read_text("utf-8")


def _script(names: tuple[str, ...]) -> tuple[str, str]:
    text = "\n".join(['"use strict";', *(_resource("scripts", f"{name}.js") for name in names)])
    return text, base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def render(**fields: Any) -> Iterator[str]:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: _resource("templates", name)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,}".format, "share": share, "counted": counted}
    script, script_hash = _script(("theme", *(_SCRIPTS if fields["found"] else ())))
    try:
        yield from environment.get_template("page.html").generate(
            run=fields["file"]["run"],
            meanings=VERDICTS,
            today=datetime.now(UTC).date().isoformat(),
            style=_resource("templates", "page.css"),
            script=script,
            script_hash=script_hash,
            **fields,
        )
    except jinja2.UndefinedError as error:
        raise ValueError(error) from error
