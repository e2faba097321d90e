"""The report in headless Chromium, and results in a notebook."""

import json
import shutil
from collections import Counter
from html.parser import HTMLParser

import pandas as pd
import pytest

import suffice
from suffice import write_report

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">{{ 7*7 }}$\\frac$"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file offline. At the end, no script may have failed, and nothing else may have been asked for."""
    context, complaints, requests = browser.new_context(offline=True, viewport={"width": 1100, "height": 800}), [], []

    def open_(path):
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or requests.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_
    context.close()
    assert not complaints and not requests


def go(page, fragment):
    wait = "hash => new Promise(done => { addEventListener('hashchange', () => done()); location.hash = hash; })"
    page.evaluate(wait, fragment)
    return page.inner_text("#pages")


@pytest.fixture(scope="module")
def run(loans, tmp_path_factory):
    """Forty applications, of which the third breaks a constraint: their results and their report."""
    from suffice.cli import main

    folder = tmp_path_factory.mktemp("report")
    loans.save(folder)
    rows = loans.data.head(40).assign(id=[f"APP-{n:03}" for n in range(40)])
    rows.loc[2, "age"] = 7
    rows.to_csv(folder / "rows.csv", index=False)
    files = folder / "model.json", folder / "rows.csv", "--constraints", folder / "loans.constraints"
    options = "--labels=approved,refused", "--protected=debt_ratio", "--jobs=1", "--out", folder / "r.html"
    with pytest.raises(SystemExit, match="1"):
        main(["report", *map(str, (*files, *options))])
    return list(map(json.loads, (folder / "r.html.jsonl").read_text().splitlines())), folder / "r.html"


def cells(page, selector):
    return [[cell.strip() for cell in row.split("\t")] for row in page.locator(selector).all_inner_texts()]


def test_the_summary_counts_what_the_results_say(visit, run):
    page, good = visit(run[1]), [record for record in run[0] if "error" not in record]
    assert page.locator(".tiles b").all_inner_texts()[:2] == ["40", "39"]
    uses = Counter(name for record in good for name in record["features"])
    shown = {row[0]: row[1] for row in cells(page, "#features tbody tr")}
    assert shown == {name: f"{count / 39:.1%}" for name, count in uses.items()}
    rule, count = Counter(record["rule"] for record in good).most_common(1)[0]
    number, label, conditions = cells(page, "#commonest tbody tr")[0]
    assert (int(number), f"{conditions} -> {label}") == (count, rule.replace(" and ", " "))
    verdicts = Counter(record["protected"]["verdict"] for record in good)
    assert verdicts["flips"] and +Counter({r[0].lower(): int(r[2]) for r in cells(page, "#protected tr")}) == verdicts
    [(number, what, which)] = cells(page, "#unproved tbody tr")
    assert (number, which) == ("1", "2") and "18 <= age <= 100" in what
    page.click("#protected a >> nth=0")
    page.wait_for_selector("#list a")
    assert page.inner_text("#matches").endswith(f" of {verdicts['flips']}")


def test_a_rows_page_has_its_reason_its_why_not_and_its_evidence(visit, run):
    page, record = visit(run[1]), run[0][34]
    text = go(page, "#row-34")
    assert page.locator(".condition code").all_inner_texts() == [own["text"] for own in record["conditions"]]
    assert "APP-034" in text and record["proved"] in text and record["why_not"]["proved"] in text
    assert "Limits: fixed: debt_ratio" in text and page.inner_text("#list [aria-current] .quiet") == "APP-034"
    assert [row[0] for row in cells(page, "article tr")] == record["features"]
    assert f"income = {record['witnesses']['income']['income']:g} (was {record['values']['income']:g})" in text
    assert "breaks a constraint" in go(page, "#row-2") and "No row" in go(page, "#row-99")
    outside = """() => [...document.querySelectorAll(".condition svg")].filter((strip) => {
        const mark = strip.querySelector(".mark").getBBox(), x = mark.x + mark.width / 2;
        return ![...strip.querySelectorAll(".range")].some((band) => {
            const box = band.getBBox();
            return box.x - 0.01 <= x && x <= box.x + box.width + 0.01;
        });
    }).length"""
    page.evaluate("window.print = () => {}")
    page.click("#print")
    assert page.locator(".condition svg").count() == sum(len(own["features"] or ()) for own in run[0])
    assert page.evaluate(outside) == 0, "each row's mark must lie in its range"


def test_it_prints_the_summary_or_a_sheet_for_each_row_found(visit, run):
    def sheets():
        return page.pdf(format="A4").count(b"/Type /Page\n")

    page = visit(run[1])
    assert 1 <= sheets() <= 2
    go(page, "#rows")
    page.fill("#search", "app-01")
    page.evaluate("window.print = () => {}")
    page.click("#print")
    assert sheets() == 10
    page.emulate_media(media="print")
    assert not page.is_visible("#search") and not page.is_visible("nav")


def test_it_fits_a_phone(visit, run):
    page = visit(run[1])
    page.set_viewport_size({"width": 380, "height": 700})
    for fragment in ("#summary", "#row-34"):
        go(page, fragment)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_ten_thousand_rows_are_searchable_while_the_page_stays_small(visit, run, tmp_path):
    with open(tmp_path / "many.jsonl", "w") as file:
        for n in range(10_000):
            record = run[0][n % 40 if n < 40 else 1 + n % 39] | {"row": n, "extra": {"id": f"APP-{n}"}}
            if not n:
                record["run"] = record["run"] | {"rows": record["run"]["rows"] | {"count": 10_000}}
            print(json.dumps(record), file=file)
    write_report(tmp_path / "many.jsonl", tmp_path / "many.html")
    assert (tmp_path / "many.html").stat().st_size < 4_000_000
    page = visit(tmp_path / "many.html")
    go(page, "#rows")
    assert page.inner_text("#matches") == "1 to 20 of 10,000"
    page.click("#later")
    assert page.inner_text("#matches") == "21 to 40 of 10,000"
    page.fill("#search", "app-987")
    assert page.inner_text("#matches") == "1 to 11 of 11" and page.inner_text("article h2").startswith("Row 987 ")
    assert go(page, "#row-9999").startswith("Row 9999 ")
    assert page.evaluate("document.querySelectorAll('*').length") < 2_000


@pytest.fixture(scope="module")
def hostile():
    name, value = f"`{HOSTILE}`", json.dumps(HOSTILE)
    model = suffice.Rules([(f"{name} == {value} and x > 1", HOSTILE)], default="no")
    rows = pd.DataFrame({HOSTILE: [HOSTILE, "b", "b"], "x": [2, 0, -1], f"id{HOSTILE}": HOSTILE})
    return suffice.Explainer(model, [f"{name} is missing or x >= 0"], rows), rows


def test_users_text_stays_text(visit, hostile, tmp_path):
    explainer, rows = hostile
    explainer.why_to_file(rows, tmp_path / "r.jsonl", 1, why_not=True, protected=[HOSTILE])
    write_report(tmp_path / "r.jsonl", tmp_path / "r.html", HOSTILE)
    page = visit(tmp_path / "r.html")
    assert page.inner_text("h1") == HOSTILE and HOSTILE in page.inner_text("#features")
    assert all(HOSTILE in go(page, f"#row-{n}") for n in range(3))
    assert page.title() == HOSTILE and page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_it_says_what_was_cut_short_or_never_reached(visit, loans, tmp_path):
    suffice.Explainer(loans.model).why_to_file(loans.data[:3], tmp_path / "r.jsonl", 1, why_not=True, time_limit=0)
    (tmp_path / "part.jsonl").write_text("".join((tmp_path / "r.jsonl").read_text().splitlines(True)[:2]))
    write_report(tmp_path / "part.jsonl", tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert "1 of its 3 rows" in page.inner_text("#summary-view .notice >> nth=0")
    assert [row[0] for row in cells(page, "#unproved tbody tr")] == ["2", "2"]
    assert "Not established, because time ran out" in go(page, "#row-1")


def test_a_results_file_is_reported_as_it_is(cli, run, tmp_path):
    results, model = run[1].with_suffix(".html.jsonl"), run[1].with_name("model.json")
    assert cli("report", results, "--out", tmp_path / "a.html")[0] == 0
    assert cli("report", model, results, "--out", tmp_path / "b.html")[0] == 0
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes() == run[1].read_bytes()
    status, _, err = cli("report", results, "--threshold=0.7", "--out", tmp_path / "c.html")
    assert status == 2 and "as it is" in err and not (tmp_path / "c.html").exists()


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
    reason = explainer.why(rows.iloc[0])
    for result in (reason, explainer.check(rows.iloc[0], ["x"]), explainer.why_many(rows, 1)):
        shown = Parsed(result._repr_html_())
        assert HOSTILE in shown.text and not shown.tags & {"img", "script"}
    shown = Parsed(reason._repr_html_()).text
    assert all(condition.text in shown for condition in reason.conditions) and reason.space in shown


def test_plots_draw_the_ranges_and_the_shares(loans, hostile):
    pytest.importorskip("matplotlib").use("agg")
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    reason = explainer.why(loans.data.iloc[34])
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
