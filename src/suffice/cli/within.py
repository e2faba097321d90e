"""`suffice why --within`: why a regressor's output stays close to each row's own."""

from collections.abc import Mapping
from functools import partial

from typer import Exit

from suffice.cli.job import Job, open_job, read_sheets
from suffice.cli.options import Source
from suffice.cli.printing import show
from suffice.errors import SufficeError, listing
from suffice.explainer.reasons import WhyOptions
from suffice.explainer.tolerances import ANY_CUT, Regressor
from suffice.importers.options import Uncut


def open_regressor(source: Source, others: Mapping[str, object]) -> Job:
    """`others` are the options that need classes or workers, each None if it was not given."""
    if others["--out"] is not None:
        raise SufficeError(
            "--within sets other cuts for each row, and a results file has the same for all. "
            "Print the reasons with --json, or cut the output with --bands."
        )
    own = {"--bands": source.bands, "--threshold": source.threshold, "--labels": source.labels}
    if given := [name for name, value in {**own, **others}.items() if value is not None]:
        raise SufficeError(f"--within does not go with {listing(given)}.")
    sheets = read_sheets(source)
    try:
        open_job(source, sheets)
    except Uncut:
        return open_job(source._replace(bands=",".join(map(repr, ANY_CUT))), sheets)
    raise SufficeError("--within is for a regressor. Leave it out to explain each row's class.")


def show_within(
    source: Source, job: Job, row: int | None, within: float, wanted: WhyOptions, witnesses: bool, as_json: bool
) -> None:
    ask, complete = partial(Regressor(job.problem, source.model, job.options).why, within=within, options=wanted), True
    for number, reason in job.each(row, ask, as_json):
        show(number, as_json, partial(reason.to_dict, witnesses), partial(reason.text, witnesses))
        complete &= reason.complete
    if not complete:
        raise Exit(1)
