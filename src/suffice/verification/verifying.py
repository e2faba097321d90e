"""`verify`: one pass that replays a file's evidence, and one that proves its claims again."""

import numbers
import os
import random
from collections.abc import Container, Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from suffice.clock import TIME_LIMIT, read_seconds
from suffice.constraints.parser import read_constraints
from suffice.errors import SufficeError, counted, listing
from suffice.outputs import file_errors, require_new
from suffice.runs import digests, files, workers
from suffice.runs.records import Record
from suffice.space.conditions import quote_name
from suffice.tables.table import Table, read_frame, with_gaps
from suffice.verification.conditions import Untrue
from suffice.verification.evidence import cited_rows, confirms_refusal
from suffice.verification.findings import Verification
from suffice.verification.folders import ProofFolder, proof_folder
from suffice.verification.identity import same_model
from suffice.verification.rows import compare_rows
from suffice.verification.scope import never_checked, subject, unchecked
from suffice.verification.statement import certifiable
from suffice.verification.verifier import Ruling, Verifier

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
        if folder is not None and not certifiable(verifier.model):
            raise SufficeError(
                f"There are no proofs to save for {verifier.model.title}. Only trees that can be written out have "
                "them, and linear models with no projection, and neither in a blend. Verify it without saving proofs."
            )
        found = Verification(subject(path, verifier), digest)
        if constraints is not None:
            given, stated = (
                [line.definition or line.statement for line in read_constraints(c)]
                for c in (constraints, run["constraints"])
            )
            if set(given) != set(stated):
                found.faults.append((None, "the results were found under other constraints than those given"))
        if rows is not None:
            table = with_gaps(read_frame(rows)) if verifier.model.absent == "missing" else read_frame(rows)
            compare_rows(table, verifier, files.read(path)[1], found)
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
            claims.update(claim for record in batch if "error" not in record for claim in never_checked(record))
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
        found.unchecked = unchecked(verifier, found, count, claims, narrowest, constraints is not None)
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


def _replay(verifier: Verifier, batch: list[Record], faults: Container[int] | None, found: Verification) -> list[int]:
    """Gives the refused rows whose cause could not be confirmed."""
    cited, unconfirmed = [], []
    for record in batch:
        try:
            if "error" in record:
                confirmed = confirms_refusal(verifier, record, faults)
                found.checked["refusals"] += confirmed
                unconfirmed += [record["row"]] * (not confirmed)
            else:
                found.reasons += 1
                cited += [(record["row"], item) for item in cited_rows(verifier, record)]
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
