"""`verify`: one pass that replays a file's evidence, and one that proves its claims again."""

import numbers
import os
import random
from collections.abc import Container, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from suffice.clock import TIME_LIMIT, read_seconds
from suffice.constraints.syntax import read_constraints
from suffice.errors import RowError, SufficeError, counted, listing, suggestion
from suffice.outputs import file_errors, require_new
from suffice.runs import digests, files, workers
from suffice.runs.records import Record, finished, proved
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.table import Table, read_frame, with_gaps
from suffice.tables.values import is_missing, parse_number, to_json
from suffice.verification.conditions import Bounds, Untrue
from suffice.verification.families import NETWORK_TOLERANCE
from suffice.verification.findings import Verification
from suffice.verification.folders import ProofFolder, proof_folder
from suffice.verification.identity import same_model
from suffice.verification.proofs import STRETCH
from suffice.verification.statement import certifiable
from suffice.verification.verifier import Ruling, Verifier

_AND_IMPOSSIBLE = ", and any of their why-nots that is called impossible"
_BATCH = 200  # rows whose evidence the library replays in one call


def verify(
    model: Any,
    results: str | os.PathLike[str],
    constraints: Iterable[object] | str | os.PathLike[str] | None = None,
    *,
    rows: Any = None,
    sample: int | None = None,
    seed: int = 0,
    time_limit: float | None = TIME_LIMIT,
    n_jobs: int | None = None,
    allow_pickle: bool = False,
    save_proofs: str | os.PathLike[str] | None = None,
) -> Verification:
    """Replays a results file's evidence through the model's own library, and proves its reasons again.

    Args:
        constraints: If given, the results must have been found under exactly these.
        rows: If given, the results must be of exactly this table, row for row.
        sample: How many reasons to prove again, chosen by `seed`. By default, all. Evidence is always replayed in full.
        time_limit: For the proofs of each row.
        save_proofs: A new folder for the proofs, with a `check.py` that needs only NumPy. For trees and linear models.
    """
    seconds = read_seconds(time_limit)
    if sample is not None and not (isinstance(sample, numbers.Integral) and sample >= 0):
        raise SufficeError(f"sample is a number of rows, not {sample!r}.")
    path = files.path_of(results)
    if path.exists() and not path.is_file():
        raise SufficeError(f"{path} is not a plain file, and the results are read twice.")
    folder = None if save_proofs is None else Path(save_proofs)
    if folder is not None:
        require_new(folder)
    digest = _digest(path)
    run, records = files.read(path)
    with files.damage(path):
        verifier = Verifier(same_model(model, run, allow_pickle), run, seconds, folder is not None)
        if folder is not None and verifier.model.bands is not None:
            raise SufficeError("The proofs of bands are checked, but cannot be saved. Verify without saving proofs.")
        if folder is not None and not certifiable(verifier.model):
            raise SufficeError(
                f"Only trees and linear models have proofs to save, and this is {verifier.model.title}. "
                "Verify it without saving proofs."
            )
        found = Verification(_subject(path, verifier), digest)
        if constraints is not None:
            given, stated = (
                [line.definition or line.statement for line in read_constraints(c)]
                for c in (constraints, run["constraints"])
            )
            if set(given) != set(stated):
                found.faults.append((None, "the results were found under other constraints than those given"))
        if rows is not None:
            _compare(
                with_gaps(read_frame(rows)) if verifier.model.absent == "missing" else read_frame(rows),
                verifier,
                files.read(path)[1],
                found,
            )
        claims = {"that the rows in the file are those of your table"} if rows is None else set()
        if rows is None and not verifier.model.named:
            order = listing(quote_name(own["name"]) for own in run["features"][: len(verifier.model.columns)])
            claims.add(f"that the model, which has no column names, takes them in this order: {order}")
        narrowest: dict[str, tuple[float, float]] = {}
        expected = iter(range(run["rows"]["first"], run["rows"]["first"] + run["rows"]["count"]))
        in_turn, refused = True, []
        while batch := list(islice(records, _BATCH)):
            in_turn &= all(record["row"] == next(expected, None) for record in batch)
            refused += _replay(verifier, batch, rows.faults if isinstance(rows, Table) else None, found)
            claims.update(claim for record in batch if "error" not in record for claim in _beyond(record))
            for record in batch:
                for name, (low, high) in verifier.bounds(record).items():
                    known_low, known_high = narrowest.get(name, (low, high))
                    narrowest[name] = max(low, known_low), min(high, known_high)
        if refused:
            claims.add(f"why {counted(len(refused), 'row')} had no reason: {listing(map(str, refused))}")
        if not in_turn or next(expected, None) is not None:
            total = counted(run["rows"]["count"], "row")
            found.faults.insert(0, (None, f"the file does not hold each of the run's {total} once and in order"))
        count = found.reasons if sample is None else min(sample, found.reasons)
        chosen = range(count) if sample is None else set(random.Random(seed).sample(range(found.reasons), count))
        reasons = (record for record in files.read(path)[1] if "error" not in record)
        wanted = (record for position, record in enumerate(reasons) if position in chosen)
        with _saving(folder, model, verifier, found, count) as saved:
            rulings = workers.in_order(_prove, verifier, wanted, count, n_jobs)
            _tally(workers.tracked(rulings, count, "Proving", None), found, saved)
            if _digest(path) != digest:
                raise SufficeError(f"{path} changed while it was being verified. Wait until its run has ended.")
        found.unchecked = _unchecked(verifier, found, count, claims, narrowest, constraints is not None)
    return found


def _saving(
    folder: Path | None, model: Any, verifier: Verifier, found: Verification, count: int
) -> AbstractContextManager[ProofFolder | None]:
    if folder is None:
        return nullcontext()
    source = {
        "model_file_sha256": digests.of_file(Path(model)) if isinstance(model, str | os.PathLike) else None,
        "model_fingerprint": digests.of_model(verifier.model),
        "results_sha256": found.results_sha256,
        "rows_with_reasons": found.reasons,
        "rows_in_sample": count,
    }
    return proof_folder(folder, verifier.restated.to_dict(), source)


def _digest(path: Path) -> str:
    with file_errors("read", path):
        return digests.of_file(path) or ""


def _subject(path: Path, verifier: Verifier) -> str:
    run = verifier.run
    stated = len(run["constraints"]) - len(verifier.definitions)
    parts = [f"under the {counted(stated, 'constraint')} that it states"] * bool(stated)
    parts += [f"with {quote_name(own.name)} derived" for own in verifier.definitions]
    parts += [f"at the threshold {run['threshold']}"] * (run["threshold"] is not None)
    if (bands := verifier.model.bands) is not None:
        parts.append(f"in bands cut at {listing(map(repr, bands.cuts), len(bands.cuts))}")
    parts += [f"with {run.get('missing_value')} as missing"] * (run.get("missing_value") is not None)
    if run["options"]["why_not"] and (held := [*run["options"]["fixed"], *run["options"]["protected"]]):
        parts.append(f"with why-nots that may not change {listing(map(quote_name, held), 100)}")
    parts += ["on sparse rows"] * bool(run.get("sparse"))
    parts += ["without missing values"] * (not run["missing"])
    own = [to_json(label) for label in verifier.model.classes]
    if own != run["classes"]:
        parts.append(f"with {listing(f'class {a} called {b}' for a, b in zip(own, run['classes'], strict=True))}")
    return ", ".join([f"{path.name}, for {verifier.model.title}", *parts])


def _compare(table: Table, verifier: Verifier, records: Iterable[Record], found: Verification) -> None:
    """Holds each result against its row of a table. One without the features' names goes by position."""
    run, columns = verifier.run, table.columns
    names = [feature["name"] for feature in run["features"]]
    if not columns.keys() >= {*names} and len(columns) == len(names):
        columns = dict(zip(names, columns.values(), strict=True))
    for name in (*names, *run["extra"]):
        if name not in columns:
            raise RowError(f"The rows lack the results' column {name!r}.{suggestion(name, columns)}")
    inputs = names[: len(verifier.model.columns)]
    if not verifier.model.named and [name for name in columns if name in inputs] != inputs:
        found.faults.append((None, "the model takes its columns by position, and your table has them in another order"))
    for number, record in zip_longest(range(len(table)), records):
        if record is None or record["row"] != number:
            found.faults.append((None, f"the file does not hold one result for each of your {len(table):,} rows"))
            return
        for name, stated in (record["values"] | {name: record["extra"][name] for name in run["extra"]}).items():
            cell = None if is_missing(columns[name][number]) else to_json(columns[name][number])
            if not _same(cell, stated):
                found.faults.append((number, f"its {name!r} is {stated!r}, but your table has {cell!r}"))
                break
        else:
            found.checked["rows"] += 1


def _same(cell: Any, stated: Any) -> bool:
    """Text may have been read as a number, but two texts must be equal."""
    if isinstance(cell, str) != isinstance(stated, str):
        number, text = (stated, cell) if isinstance(cell, str) else (cell, stated)
        return not text if number is None else text == str(number) or parse_number(text) == number
    return bool(cell == stated)


def _replay(verifier: Verifier, batch: list[Record], faults: Container[int] | None, found: Verification) -> list[int]:
    """Gives the refused rows whose cause could not be confirmed."""
    cited, unconfirmed = [], []
    for record in batch:
        try:
            if "error" in record:
                confirmed = verifier.refusal(record, faults)
                found.checked["refusals"] += confirmed
                unconfirmed += [record["row"]] * (not confirmed)
            else:
                found.reasons += 1
                cited += [(record["row"], item) for item in verifier.evidence(record)]
        except Untrue as fault:
            found.faults.append((record["row"], str(fault)))
    classes = verifier.run["classes"]
    for (number, item), given in zip(cited, verifier.predict([item.row for _, item in cited]), strict=True):
        if (given == item.label) != item.same and verifier.model.varies:
            [given] = verifier.predict([item.row])  # the last bits of a matrix product depend on the batch
        if (given == item.label) == item.same:
            found.checked[item.claim] += 1
        else:
            found.faults.append((number, f"the library gives {item.title} the class {classes[given]}"))
    return unconfirmed


def _prove(verifier: Verifier, record: Record) -> tuple[int, list[Ruling]]:
    return record["row"], verifier.prove(record)


def _tally(rows: Iterable[tuple[int, list[Ruling]]], found: Verification, folder: ProofFolder | None) -> None:
    known = set(found.faults)
    for row, rulings in rows:
        for ruling in rulings:
            if ruling.holds:
                found.methods["certificate" if ruling.certificate else "solver"] += 1
                found.uncertified.update([ruling.cause] * (ruling.certificate is None))
            if folder is not None:
                folder.add(row, ruling)
        last = rulings[-1]
        if last.holds:
            found.checked["sufficient"] += 1
            found.checked["impossible"] += last.what == "impossible"
        elif last.holds is None:
            found.undecided.append((row, last.cause))
        elif (row, last.cause) not in known:
            found.faults.append((row, last.cause))


def _beyond(record: Record) -> Iterator[str]:
    """What a result claims that is never checked here."""
    if record["minimal"] and "witnesses" not in record:
        yield "that each condition is needed, where the file holds no witnesses"
    if "model_reason" in record:
        yield "that the model's own reason, where it stands beside a preferred one, is minimal"
    if proved(record, "preferred"):
        yield "that no other reason is more general"
    if not finished(record):
        yield "that time ran out, where a result says that it was cut short"
    if record.get("why_not", {}).get("possible"):
        yield "that a change is the least, and whether its values are like the data's"
    if record.get("why_not", {}).get("ranges"):
        yield "a change's ranges, and its new score"
    if "notice" in record:
        yield "the notices"
    if (record.get("protected") or {}).get("reason"):
        yield "that the reason which avoids the protected features is minimal"
    if record.get("unread"):
        yield "that the model never reads the features listed as unread"
    if "protected" in record and record["protected"]["verdict"] in ("proxy", "partial", "independent"):
        yield "whether the reasons that avoid the protected features imply or narrow them"
    if record.get("support") is not None or record.get("coverage") is not None:
        yield "the support and the coverage, which count rows of the data"
    if "headline" in record:
        yield "the figures in each result's headline, and which of its conditions are main"
    if record.get("smallest"):
        yield "that no reason is smaller"


def _unchecked(
    verifier: Verifier, found: Verification, count: int, claims: set[str], ranges: Bounds, compared: bool
) -> list[str]:
    skipped = found.reasons - count
    asked, whole = bool(verifier.run["options"]["why_not"]), bool(verifier.run.get("beyond_data"))
    lines = [
        f"that the {counted(skipped, 'reason')} outside the sample force their class{_AND_IMPOSSIBLE * asked}"
    ] * bool(skipped)
    lines += sorted(claims)
    if verifier.run["options"]["widen"]:
        lines.append("that the conditions are as wide as they can be")
    if ranges:
        within = (f"{quote_value(low)} <= {quote_name(n)} <= {quote_value(high)}" for n, (low, high) in ranges.items())
        far = f"more than {STRETCH} times their size " * whole
        lines.append(f"rows {far}outside each result's bounds, which at their narrowest are {', '.join(within)}")
    if asked and not whole:
        lines.append("fractions in place of whole numbers, where a change is called impossible")
    if verifier.model.varies and found.methods["solver"]:
        lines.append(f"rows that another class wins by less than {NETWORK_TOLERANCE:g} of the scores' range")
    if verifier.run["constraints"] and not compared:
        lines.append("that the constraints in the file are the ones that you intend")
    lines.append("the wording of each result's 'proved' and 'space'")
    return [*lines, "the reading of the model and the parsing of the constraints, which the search shares"]
