"""The size of a report of many rows, and how soon it can be used.

    python -m benchmarks.report RESULTS [--rows N] [--rulebook FILE]

The rows of RESULTS are shuffled and repeated, under new IDs. No block of the report holds a row twice, so that
its compression gains nothing from the repeats. It needs Playwright and Chromium.
"""

import argparse
import random
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from suffice import write_report
from suffice.report import details
from suffice.runs import files


def lengthened(source: Path, target: Path, count: int) -> None:
    run, records = files.read(source)
    rows = [{key: value for key, value in record.items() if key != "run"} for record in records]
    details._BLOCK_ROWS = min(details._BLOCK_ROWS, len(rows))
    del rows[len(rows) - len(rows) % details._BLOCK_ROWS :]
    run |= {"rows": {"first": 0, "count": count, "sha256": None}, "extra": list(dict.fromkeys(["id", *run["extra"]]))}
    rng = random.Random(0)
    with target.open("wb") as file:
        for number in range(count):
            if number % len(rows) == 0:
                rng.shuffle(rows)
            row = rows[number % len(rows)]
            row = row | {"row": number, "extra": row.get("extra", {}) | {"id": f"APP-{number:06}"}}
            file.write(files.encode(row if number else row | {"run": run}))


def use(path: Path, count: int) -> None:
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps = [
            ("open the file at its last row", lambda: page.goto(f"{path.as_uri()}#row-{count - 1}"), "article"),
            ("list the rows", lambda: page.click("#to-rows"), "#list a"),
            ("search for an ID", lambda: page.fill("#search", f"APP-{count // 2:06}"), "#filters button"),
            ("open that row", lambda: page.click("#list a"), f"article h2:has-text('APP-{count // 2:06}')"),
        ]
        for name, act, shown in steps:
            start = time.monotonic()
            act()
            page.wait_for_selector(shown)
            print(f"To {name}: {time.monotonic() - start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rulebook", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results, report = Path(scratch, "results.jsonl"), Path(scratch, "report.html")
        lengthened(options.results, results, options.rows)
        start = time.process_time()
        write_report(results, report, rulebook=options.rulebook)
        size, seconds = report.stat().st_size / 1e6, time.process_time() - start
        print(f"{options.rows:,} rows: {size:.1f} MB (target for 100,000: 25), written in {seconds:.0f} s of CPU time")
        use(report, options.rows)


if __name__ == "__main__":
    main()
