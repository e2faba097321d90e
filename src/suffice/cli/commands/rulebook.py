"""`suffice rulebook`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from suffice.cli import options
from suffice.cli.job import open_job
from suffice.clock import BOOK_TIME_LIMIT
from suffice.explainer import rulebooks
from suffice.runs import digests


def rulebook(
    source: options.WholeSource,
    max_rules: Annotated[int, Option(metavar="N", help="The most rules to give.")] = 50,
    coverage: Annotated[float | None, Option(metavar="SHARE", help="Stop once this share is decided.")] = None,
    classes: Annotated[str | None, Option(metavar="A,B", help="Serve only these classes.")] = None,
    time_limit: options.TotalTime = BOOK_TIME_LIMIT,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the book in a new .jsonl file.")] = None,
) -> None:
    """List proved rules that decide as much of the data as possible. Exits with 1 if it is cut short."""
    if out is not None:
        rulebooks.require_place(out)
    problem, model_hash = open_job(source).problem, digests.of_file(source.model)
    book = rulebooks.rulebook(problem, max_rules, coverage, options.split(classes), time_limit, None, model_hash)
    if out is None:
        print(book)
    else:
        book.save(out)
        print(f"{book.summary()} Wrote {out}.", file=sys.stderr)
    if book.stopped is not None:
        raise Exit(1)


COMMANDS = {"rulebook": rulebook}
