"""What the commands for questions share: their options, and how results and lists are printed.

A command exits with 1 if any answer was cut short by anything but --limit.
"""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Exit, Option

from suffice.cli.job import Job
from suffice.cli.printing import print_json, show
from suffice.results.listing import Listing

Limit = Annotated[int | None, Option("--limit", metavar="N", min=1, help="The most to list.")]
ShortestFirst = Annotated[bool, Option("--shortest-first", help="List by rising number of features.")]
Widen = Annotated[bool, Option("--widen/--no-widen", help="Widen each condition as far as stays proved.")]


def show_each(
    job: Job, row: int | None, as_json: bool, ask: Callable[[dict[str, Any]], Any], fine: Callable[[Any], object]
) -> None:
    failed = False
    for number, result in job.each(row, ask, as_json):
        show(number, as_json, result.to_dict, result.__str__)
        failed |= not fine(result)
    if failed:
        raise Exit(1)


def show_list(listing: Listing[Any], as_json: bool, limit: int | None, **fields: int) -> bool:
    """Prints each answer as it is found, or all as one JSON object. Says whether all that was asked for came."""
    if as_json:
        print_json(fields | listing.to_dict())
    else:
        for line in listing.lines():
            print(line, flush=True)
        print()
    return listing.complete or len(listing.found) == limit


def show_lists(
    job: Job, row: int | None, as_json: bool, ask: Callable[[dict[str, Any]], Listing[Any]], limit: int | None
) -> None:
    failed = False
    for number, listing in job.each(row, ask, as_json):
        if not as_json:
            print(f"Row {number}")
        failed |= not show_list(listing, as_json, limit, row=number)
    if failed:
        raise Exit(1)
