"""One result, printed as text or as a line of JSON."""

import json
import sys
from collections.abc import Callable
from typing import Any

from suffice.results.refusal import Refusal


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, ensure_ascii=False, allow_nan=False), flush=True)


def show_whole(result: Any, as_json: bool) -> None:
    """Prints a result that is of no single row."""
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)


def show(number: int, as_json: bool, fields: Callable[[], dict[str, Any]], text: Callable[[], str]) -> None:
    """Prints one row's result."""
    if as_json:
        print_json({"row": number} | fields())
    else:
        print(f"Row {number}\n{text()}\n", flush=True)


def show_refusal(refusal: Refusal, as_json: bool) -> None:
    if as_json:
        print_json({"row": refusal.row} | refusal.to_dict())
    else:
        print(f"{refusal}\n", file=sys.stderr, flush=True)
