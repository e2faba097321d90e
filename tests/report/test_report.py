"""What the report's file holds, and results in a notebook. in_browser.py tests the page as it is used."""

import base64
import copy
import json
import random
import re
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from reports import HOSTILE, as_book, read, unpacked, visible, write
from stored import FOLDER

import suffice
from suffice import SufficeError, write_report
from suffice.report.figures import share, short_score
from suffice.report.groups import groups
from suffice.report.identifiers import identifier
from suffice.report.packing import CodedTable, pack


@pytest.fixture
def made(tmp_path):
    """The report of some records, or of a file."""

    def make(source, **options):
        name = str(len(list(tmp_path.iterdir())))
        path = write(tmp_path / f"{name}.jsonl", source) if isinstance(source, list) else source
        write_report(path, tmp_path / f"{name}.html", **options)
        return (tmp_path / f"{name}.html").read_text()

    return make


def status(page):
    return visible(page[page.index('<div id="status">') : page.index("</header>")])


def selections(page):
    """The numbers of the rows that each link of the summary lists."""
    about = unpacked(re.search(r'id="index">([^<]*)', page)[1])[0]
    numbers = np.cumsum(about["steps"])
    masks = {key: np.frombuffer(base64.b64decode(bits), np.uint8) for key, _, _, bits in about["selections"]}
    return {key: numbers[np.unpackbits(own, bitorder="little").nonzero()].tolist() for key, own in masks.items()}


def test_the_top_says_whether_the_run_finished_and_what_verify_found(made, run, tmp_path):
    assert "with gaps: 1 bad row." in status(made(run.results)) and "Not verified." in status(made(run.results))
    part = made(run.records[:2])
    assert "not finished. The file lacks 38 of its 40 rows" in status(part) and "answered every" not in part
    assert re.search(
        r"Verified on a sample\. .* proved 2 of this file's 39", status(made(run.results, verdict=run.verdict))
    )
    with pytest.raises(SufficeError, match="of another file"):
        made(run.records[:2], verdict=run.verdict)

    page = made(run.forged, verdict=run.rejection)
    assert "Rejected." in status(page) and "Do not rely on it" in status(page)
    assert selections(page)["verify-faults"] == [5] and "Row 5: " in visible(page)


def test_it_says_what_was_cut_short(made, loans, tmp_path):
    suffice.Explainer(loans.model).why_to_file(loans.data[:3], tmp_path / "r.jsonl", 1, why_not=True, time_limit=0)
    page = made(tmp_path / "r.jsonl")
    assert "with gaps: 3 rows cut short" in status(page) and visible(page).count("3 Cut short: ") == 2


def test_it_counts_the_notices_that_hide_what_decides(made, run):
    records = copy.deepcopy(run.records[3:6])
    for record, needed in zip(records, (False, True, None), strict=True):
        record["notice"] = {"reasons": [], "precision": None, "barred_needed": needed, "complete": True}
    records[0]["run"] = run.records[0]["run"] | {"options": run.records[0]["run"]["options"] | {"notice": {"k": 4}}}
    page = made(records)
    assert selections(page)["barred"] == [4] and "1 can flip on a column barred" in visible(page)


def test_the_summary_counts_what_the_results_say(made, run):
    page, good = made(run.results), [record for record in run.records if "error" not in record]
    found, text = selections(page), visible(page)
    for label, count in Counter(record["prediction"] for record in good).items():
        assert f"{label} {count} {count / 39:.1%}" in text
    assert found["bad"] == found["gap-1"] == [2] and "18 <= age <= 100 APP-002" in text and "0 refused" not in text
    for verdict in ("flips", "independent"):
        assert found[verdict] == [own["row"] for own in good if own["protected"]["verdict"] == verdict] != []
    refused = [record for record in good if record["prediction"] == "refused"]
    uses = Counter(own["text"] for record in refused for own in record.get("main", record["conditions"]))
    [(words, count)] = uses.most_common(1)
    assert f"{words} {count} {count / len(refused):.1%}" in text and len(found["main-1-1"]) == count
    men = [record["prediction"] == "refused" for record in good if record["extra"]["sex"] == "Male"]
    assert f"Male {len(men)} {1 - np.mean(men):.1%} {np.mean(men):.1%}" in text
    links = re.findall(r'<a href="#rows\?only=([\w-]+)">(\d+)</a>', page)
    assert len(links) > 20 and all(len(found[key]) == int(count) for key, count in links)


def test_a_rule_links_to_the_rows_that_the_library_says_it_covers(made, run):
    book, found = suffice.Rulebook.load(run.book), selections(made(run.results, rulebook=run.book))
    first = book.match(run.rows)
    for number, rule in enumerate(book.rules):
        assert found[f"rule-{number + 1}"] == np.flatnonzero(rule.covers(run.rows)).tolist()
    assert (first >= 0).sum() > 20 and not found["against"]
    assert found["no-rule"] == [row for row in np.flatnonzero(first < 0) if row != 2] != []


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*-file.jsonl")), ids=lambda path: path.stem)
def test_in_every_family_a_row_meets_its_own_rule_and_none_of_another_class(made, path, tmp_path):
    records = read(path)
    found = selections(made(path, rulebook=write(tmp_path / "book.jsonl", as_book(records))))
    good = [record["row"] for record in records if "error" not in record]
    assert all(row in found[f"rule-{at}"] for at, row in enumerate(good, 1)) and not found["against"]


def test_a_rule_holds_its_bounds_and_knows_other_values(made, run, tmp_path):
    housing = {"feature": "housing", "text": "h", "missing": False, "values": [], "other": True}
    bound = {"feature": "income", "text": "i", "missing": False, "low": "-inf", "high": 40_000}
    [rule] = as_book([run.records[0] | {"conditions": [housing], "rule_bounds": [bound]}])
    rule["run"]["features"][4]["values"] = ["owner"]
    found = selections(made(run.results, rulebook=write(tmp_path / "book.jsonl", [rule])))
    rows = run.rows.drop(index=2).query("housing != 'owner' and income <= 40_000").index.tolist()
    assert found["rule-1"] == rows
    assert found["against"] == [row for row in rows if run.records[row]["prediction"] != rule["prediction"]] != []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": {"title": "Other", "sha256": None, "fingerprint": "0"}}, "of another model"),
        ({"threshold": 0.7}, "differ in the threshold"),
        ({"classes": ["refused", "approved"]}, "differ in the labels"),
        ({"constraints": ["income <= 5"]}, "assumes what the results do not: income <= 5"),
        ({"missing": False}, "no value is missing"),
    ],
)
def test_a_book_that_need_not_hold_of_the_rows_is_refused(made, run, tmp_path, change, message):
    book = as_book(run.records[:2])
    book[0]["run"] |= change
    with pytest.raises(SufficeError, match=message):
        made(run.results, rulebook=write(tmp_path / "book.jsonl", book))


def test_a_book_alone_shows_its_rules_and_no_made_up_row(made, run):
    page = made(run.book)
    assert all(record["rule"] in visible(page) for record in read(run.book)) and 'id="index"' not in page
    first, *rest = read(run.book)
    assert f"{first['support']:,} {first['support'] // 2 / 10:.1f}% {first['adds']:,}" in visible(page)
    first["run"]["rulebook"]["stopped"] = "time ran out"
    assert "ended early, as time ran out" in status(made([first, *rest]))
    assert "Not verified" in status(page) and "not finished" in status(made(read(run.book)[:2]))


def test_one_rows_page_does_not_change_with_the_others(made, run, tmp_path):
    def others_replaced(record):
        if record["row"] == 34:
            return record
        own = run.records[7] | {"row": record["row"], "extra": record["extra"] | {"id": f"X{record['row']}"}}
        return own | (
            {"run": json.loads(json.dumps(record["run"]).replace("with family", "X"))} if "run" in record else {}
        )

    def page(records, folder, **choice):
        (tmp_path / folder).mkdir()
        text = made(write(tmp_path / folder / "r.jsonl", records), **choice)
        return re.sub(r"Results, SHA-256: <code>\w+", "", text)

    assert page(run.records, "a", row=34) == page(list(map(others_replaced, run.records)), "b", id="APP-034")
    blameless, blamed = (made(run.forged, verdict=run.rejection, row=row) for row in (34, 5))
    doubts = [unpacked(re.search(r'id="index">([^<]*)', own)[1])[0]["doubts"] for own in (blameless, blamed)]
    assert not doubts[0] and doubts[1] and "Rejected" in status(blameless) and "Row 5" not in blameless


def test_the_command(cli, run, tmp_path):
    def report(*arguments):
        out = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        code, _, err = cli("report", *arguments, "--out", out)
        return code, out.read_text() if out.exists() else err

    assert report(run.results) == report(run.model, run.results) and report(run.results)[0] == 0
    assert report(run.results, "--row=34") == report(run.results, "--id=APP-034")
    code, page = report(*run.inputs, "--id=APP-034")
    assert code == 0 and unpacked(re.search(r'id="index">([^<]*)', page)[1])[0]["steps"] == [34]
    code, page = report(run.results, "--verdict", run.verdict, "--rulebook", run.book)
    assert code == 0 and "Verified on a sample" in status(page) and "rule-1" in selections(page)
    before = len(list(tmp_path.iterdir()))
    for arguments, message in [
        ((run.results, "--threshold=0.7"), "as it is"),
        ((run.results, "--row=40"), "from 0 to 39"),
        ((run.results, "--id=Male"), "No row has 'Male' as its 'id'"),
        ((run.results, "--id=Male", "--id-column=sex"), "14 rows have the ID"),
        ((run.results, "--id-column=age"), "no column 'age' beside"),
        ((run.results, "--row=1", "--id=APP-001"), "not by both"),
        ((run.results, "--row=1", "--rulebook", run.book), "no rulebook"),
        ((run.results, "--rulebook", run.results), "not a rulebook"),
        ((run.results, "--rulebook-verdict", run.verdict), "needs its book"),
        ((run.results, "--rulebook", run.book, "--rulebook-verdict", run.verdict), "of another file"),
        ((run.book, "--row=1"), "is a rulebook"),
        ((*run.inputs, "--verdict", run.verdict), "of a results file"),
        ((*run.inputs, "--threshold=0.7", "--rulebook", run.book), "threshold"),
    ]:
        code, err = report(*arguments)
        assert code == 2 and message in " ".join(err.split()), arguments
    assert len(list(tmp_path.iterdir())) == before


def test_a_damaged_file_gets_a_report_or_one_message(run, tmp_path):
    rng, refused = random.Random(0), 0
    for attempt in range(40):
        given = {"results": copy.deepcopy(run.records[:3]), "rulebook": read(run.book)[:2]}
        holder = given[rng.choice(list(given))]
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list)) or rng.random() < 0.15:
                break
            holder = holder[key]
        holder[key] = rng.choice([None, "x", -1, 10**400, [], {}, [[]], True])
        paths = {name: write(tmp_path / f"{name}.jsonl", records) for name, records in given.items()}
        try:
            write_report(path=tmp_path / f"{attempt}.html", **paths)
        except SufficeError:
            refused += 1
    assert 0 < refused == 40 - len(list(tmp_path.glob("*.html"))) < 40


def test_packing_keeps_every_value_and_its_type():
    rows = [{"a": n, "b": [True, 1, 1.0, "1", None, "\0é\ud800"][n % 6]} for n in range(66_000)]
    rows[3]["c"], rows[5] = {"x": [1]}, {}
    table = CodedTable()
    for row in rows:
        table.add(row)
    assert repr(unpacked(pack("about", table, CodedTable()))) == repr(("about", rows, []))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["b", "a", "b", None, ""], {"b": 2, "a": 1, "(missing)": 2}),
        ([10, 9, 9.0, 10, 10], {"9": 2, "10": 3}),
        (list(map(str, range(100))), {f"{n} to {n + 19}": 20 for n in range(0, 100, 20)}),
        ([0] * 90 + list(range(1, 15)), {"0": 90, "1 to 14": 14}),
        (list("abcdefghijklmn"), dict.fromkeys("abcdefghijkl", 1) | {"(the other 2)": 2}),
        ([None], {"(missing)": 1}),
    ],
)
def test_groups_hold_each_row_once(cells, expected):
    table = CodedTable()
    for cell in [*cells, "of a bad row"]:
        table.add({"x": cell})
    found = dict(groups(*table.column("x"), among := np.arange(len(cells) + 1) < len(cells)))
    assert [(name, rows.sum()) for name, rows in found.items()] == list(expected.items())
    assert (sum(found.values()) == among).all()


def test_rounding_misleads_nobody():
    assert [share(n, 10_000) for n in (0, 1, 5_000, 9_999, 10_000)] == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
    assert [share(n, 2_000, down=True) for n in (155, 580, 1_999)] == ["7.7%", "29.0%", "99.9%"]
    scores = [short_score({"value": own, "cut": 0.5})["value"] for own in (0.123456, 0.4999991, 0.5, 0.999991)]
    assert scores == [0.123, 0.499999, 0.5, 0.99999]


def test_the_column_of_ids():
    columns = {"paid": ["1", "2", "3"], "branch_id": ["x", "x", "x"], "customerID": ["a", "b", "c"]}
    assert identifier(columns, None) == "customerID" and identifier({"sex": list("mmff")}, None) is None


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_results_display_as_html_in_which_users_text_stays_text(hostile):
    explainer, rows = hostile
    reason = explainer.why(rows.iloc[0], kind="pcpi")
    for result in (reason, explainer.check(rows.iloc[0], ["x"]), explainer.why_many(rows, 1)):
        shown = Parsed(result._repr_html_())
        assert HOSTILE in shown.text and not shown.tags & {"img", "script"}
    shown = Parsed(reason._repr_html_()).text
    assert all(condition.text in shown for condition in reason.conditions) and reason.space in shown


def test_plots_draw_the_ranges_and_the_shares(loans, hostile):
    pytest.importorskip("matplotlib").use("agg")
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    reason = explainer.why(loans.data.iloc[34], kind="pcpi")
    for data in (None, loans.data):
        figure = reason.plot(data)
        assert [ax.get_title("left").split("   ")[0] for ax in figure.axes] == list(map(str, reason.conditions))
        income = figure.axes[reason.features.index("income")]
        band, [mark] = income.patches[-1], income.lines
        assert band.get_x() + band.get_width() == pytest.approx(reason.conditions[reason.features.index("income")].high)
        assert mark.get_xdata()[0] == loans.data.income[34]
    results = explainer.why_many(loans.data[:10], 1)
    assert [bar.get_width() / 100 for bar in results.plot().patches] == pytest.approx(list(results.shares.values()))
    hostile[0].why(hostile[1].iloc[0]).plot(hostile[1]).canvas.draw()
    hostile[0].why_many(hostile[1], 1).plot().figure.canvas.draw()
