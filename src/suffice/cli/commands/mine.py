"""`suffice mine`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from suffice import outputs
from suffice.cli import options
from suffice.cli.printing import print_json
from suffice.clock import TIME_LIMIT
from suffice.errors import counted
from suffice.tables.plain import read_like, read_plain


def mine(
    table: Annotated[Path, Argument(metavar="TABLE", help="A table of rows, with a header.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="A new file to write.")] = None,
    tolerance: Annotated[int, Option(metavar="N", help="How many dirty rows may break one constraint.")] = 0,
    held_out: Annotated[Path | None, Option(metavar="FILE", help="More rows, to reject what they break.")] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Columns to leave out, such as the label.")] = None,
    categories: options.Codes = None,
    encoding: options.Encoding = "utf-8",
    max_conditions: Annotated[int, Option(metavar="N", help="The most conditions on the left of a rule.")] = 3,
    min_support: Annotated[int, Option(metavar="N", help="The fewest rows that must meet a rule's left.")] = 5,
    every: Annotated[bool, Option("--every", help="Also keep the rules that may hold only by luck.")] = False,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="For the whole search.")] = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Learn constraints from a table, as a file to review. Exits with 1 if time runs out."""
    from suffice.mining.miner import CHANCE, mine_constraints

    if output is not None:
        outputs.require_new(output)
    data = read_plain(table, encoding, options.split(categories) or (), options.split(ignore) or ())
    mined = mine_constraints(
        data,
        tolerance=tolerance,
        held_out=None if held_out is None else read_like(held_out, encoding, data),
        max_conditions=max_conditions,
        min_support=min_support,
        time_limit=time_limit,
        chance=None if every else CHANCE,
    )
    if output is not None:
        mined.save(output)
        print(f"Wrote {counted(len(mined), 'constraint')} to {output}. Review them before use.", file=sys.stderr)
    if as_json:
        for rejected, constraints in ((False, mined.constraints), (True, mined.rejected)):
            for constraint in constraints:
                print_json(constraint.to_dict() | {"rejected": rejected, "complete": mined.complete})
    elif output is None:
        print(mined, end="")
    if not mined.complete:
        raise Exit(1)


COMMANDS = {"mine": mine}
