"""A results file as one HTML page that needs nothing else."""

import base64
import hashlib
import os
from importlib.resources import files as resources
from pathlib import Path

from suffice import outputs
from suffice.report.contents import Contents
from suffice.runs import digests, files
from suffice.runs.files import Summary


def write_report(
    results: str | os.PathLike[str], path: str | os.PathLike[str], title: str = "Reasons for decisions"
) -> Summary:
    """Writes a new HTML file with a summary of a results file, and a page for each of its rows."""
    import jinja2

    source, target = files.path_of(results), Path(path)
    outputs.require_new(target)
    run, records = files.read(source)
    page, style, script = (
        resources(__name__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["n"] = "{:,}".format
    with files.damage(source):
        contents = Contents(run, records)
        try:
            parts = environment.from_string(page).generate(
                title=title,
                run=run,
                found=contents,
                source=source.name,
                source_hash=digests.of_file(source),
                style=style,
                script=script,
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
            with outputs.created(target) as file:
                file.writelines(part.encode(errors="backslashreplace") for part in parts)
        except jinja2.UndefinedError as error:
            raise ValueError(error) from error
    return contents.summary
