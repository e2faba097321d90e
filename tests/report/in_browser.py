"""The report in headless Chromium, opened from a file. `.ci/browser` runs these, and the default suite does not."""

import csv
import io
import re
import shutil
from datetime import UTC, datetime

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader
from reports import HOSTILE, as_book, read, write
from stored import FOLDER

from suffice import write_report
from suffice.runs import digests

PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("chromium-browser"))


@pytest.fixture
def visit(browser, tmp_path):
    """Reports on a file, and opens it offline. No script may fail, and nothing else may be asked for."""
    context, complaints, requests = browser.new_context(offline=True, viewport={"width": 1100, "height": 800}), [], []

    def open_(results, fragment="", title="Loans", **options):
        path, page = tmp_path / f"{len(context.pages)}.html", context.new_page()
        write_report(results, path, title, **options)
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or requests.append(request.url))
        page.goto(path.as_uri() + fragment)
        return settled(page)

    yield open_
    context.close()
    assert not complaints and not requests


def settled(page):
    ready = "() => !document.getElementById('index') || document.body.dataset.shown === location.hash"
    page.evaluate(
        f"async () => {{ for (let n = 0; n < 3000 && !({ready})(); n++) await new Promise(r => setTimeout(r, 10)); }}"
    )
    assert page.evaluate(ready)
    return page


def go(page, fragment):
    page.evaluate("hash => { location.hash = hash; }", fragment)
    return settled(page).inner_text("main")


def click(page, selector):
    page.click(selector)
    return settled(page)


def search(page, text):
    page.fill("#search", text)
    page.locator("#search").blur()
    return listed(settled(page))


def listed(page):
    return [int(re.search(r"row-(\d+)", own.get_attribute("href"))[1]) for own in page.locator("#list a").all()]


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.textContent")


def test_every_view_has_its_address_and_back_and_forward_work(visit, run):
    page = click(visit(run.results), "#to-rows")
    page.locator("#search").press_sequentially("app-03", delay=200)
    expect(page.locator("#matches")).to_have_text("10 of 40 rows")
    click(page, "text=APP-034")
    assert page.url.endswith("#row-34?q=app-03") and page.title() == "APP-034 (row 34) · Loans"
    page.reload()
    assert settled(page).inner_text("article h2").startswith("APP-034 (row 34)") and "app-03" in page.inner_text(
        ".trail"
    )
    click(page, "#next")
    for fragment in ("#row-34?q=app-03", "#rows?q=app-03", "#rows", ".html"):
        page.go_back()
        assert settled(page).url.endswith(fragment)
    assert page.is_visible("#findings")
    for _ in range(2):
        page.go_forward()
    assert settled(page).input_value("#search") == "app-03" and listed(page) == list(range(30, 40))
    assert "no row 99" in go(page, "#row-99") and "Unknown filter" in go(page, "#rows?only=x") and not listed(page)
    go(page, "#rows")
    assert click(page, "#later").url.endswith("#rows?page=2") and listed(page) == list(range(25, 40))


def test_search_finds_whole_values_and_ignores_accents(visit, run):
    page = visit(run.results, "#rows")
    assert search(page, "Male") == list(range(0, 40, 3))
    assert search(page, "jose") == search(page, "NÚÑEZ josé") == [0, 1] and search(page, "soren") == [2]
    assert search(page, "male tenant") == run.rows.query("sex == 'Male' and housing == 'tenant'").index.tolist()
    assert search(page, "emale") == [] and search(page, "034") == [34] and search(page, "3")[0] == 3


def test_filters_show_and_find_what_pandas_finds(visit, run):
    page, rows = visit(run.results, "#rows"), run.rows.assign(label=[own["prediction"] for own in run.records])

    def narrow(column, **fields):
        page.select_option("#column", label=column)
        for name, value in fields.items():
            page.fill(f"#{name}", value)
        return listed(click(page, "#add"))

    query = "30 <= age <= 60"
    assert narrow("age", min="30", max="60") == rows.query(query).index.tolist()[:25]
    narrow("housing", value="tenant")
    query += " and housing in ('tenant', 'with family')"
    assert narrow("housing", value="with family") == rows.query(query).index.tolist()
    page.select_option("#class", label="approved")
    assert listed(settled(page)) == rows.query(f"{query} and label == 'approved'").index.tolist() != []
    assert page.locator("#filters button").count() == 6
    assert len(listed(click(page, "text=Remove all filters"))) == 25 and page.input_value("#class") == ""
    assert narrow("tenure", value="(missing)") == rows.index[rows.tenure.isna()].tolist() != []
    assert click(click(page, "#to-summary"), "#to-rows").inner_text("#matches").startswith("40 rows")


def test_each_count_of_the_summary_lists_that_many_rows(visit, run):
    page = visit(run.results, rulebook=run.book)
    links = page.eval_on_selector_all("#summary-view a[href^='#rows']", "all => all.map(a => [a.hash, a.textContent])")
    assert len(links) > 40
    for fragment, count in links:
        assert f"\n{count} of 40 rows" in go(page, fragment)
    go(page, "#rows?only=rule-1")
    assert "this row meets rule 1" in click(page, "#list a >> nth=0").inner_text("article")


def test_the_csv_has_the_rows_found_and_text_stays_text(visit, run, cli, tmp_path):
    def saved(fragment):
        go(page, fragment)
        with page.expect_download() as download:
            page.click("#csv")
        return parsed(download.value.path())

    def parsed(path):
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    page, names = visit(run.results), ["row", "id", "name", "prediction", "rule", "error"]
    cli("export", run.results, tmp_path / "flat.csv")
    ours, theirs = saved("#rows"), parsed(tmp_path / "flat.csv")
    assert [[row[name] for name in names] for row in ours] == [[row[name] for name in names] for row in theirs]
    assert ours[3]["name"] == "'=1+1" and [float(row["income"]) for row in ours] == run.rows.income.tolist()
    assert [int(row["row"]) for row in saved("#rows?q=male")] == list(range(0, 40, 3))


def test_each_rows_page_says_what_its_record_says(visit, run):
    page = visit(run.results)
    good = run.rows.drop(index=2)
    for record in (own for own in run.records if "error" not in own):
        text, values = go(page, f"#row-{record['row']}"), record["values"]
        main = record.get("main", record["conditions"])
        assert page.locator(".reason > .condition .words").all_inner_texts() == [own["text"] for own in main]
        assert page.locator(".provisos .words").all_text_contents() == [
            own["text"] for own in record.get("provisos", ())
        ]
        said = record["rule"], record["proved"], record["why_not"]["proved"], record["protected"]["proved"]
        assert all(own in text for own in (*said, record["extra"]["id"], record.get("headline", "The decision is")))
        assert page.locator(".witnesses td:first-child").all_inner_texts() == list(record["witnesses"])
        for condition in (own for own in record["conditions"] if own["feature"] == "income"):
            assert f"income = {record['witnesses']['income']['income']:g} (was {values['income']:g})" in text
            meeting = good.income.between(float(condition["low"]), float(condition["high"])).sum()
            assert page.locator(f'[aria-label="income: {meeting} of this table\'s 39 rows meet it"]').count() == 1
    assert "breaks a constraint" in go(page, "#row-2") and page.inner_text("article h2") == "APP-002 (row 2) bad row"


def test_a_page_has_its_parts_in_order(visit, run, tmp_path):
    record = next(own for own in run.records[1:] if len(own["features"] or ()) > 1) | {"row": 0}
    words = [{"feature": name, "text": f"words on {name}"} for name in record["features"]]
    record |= {"headline": "In one sentence.", "main": words[:1], "provisos": words[1:], "provisos_met": 0.9996}
    record["score"] = {"value": 0.50004, "cut": 0.5, "unit": "probability", "label": "refused"}
    record["notice"] = {"reasons": [{"feature": "income", "text": "Income is too low"}], "warning": "Barred: age."}
    record["notice"]["complete"] = True
    record["notice"]["precision"] = {"value": 0.93, "over": "data", "method": "data"}
    ranges = {"income": [31500, None], "housing": {"values": ["owner", "tenant"]}, "tenure": [2, 5]}
    changes = {"income": 31500, "housing": "owner", "tenure": 2}
    record["why_not"] = record["why_not"] | {"changes": changes, "ranges": ranges, "typical": False}
    page = visit(write(tmp_path / "r.jsonl", [record | {"run": run.records[0]["run"]}]), "#row-0")
    text = page.inner_text("article")
    parts = ["In one sentence.", "this row: 0.50004", "cut: 0.5", words[0]["text"], "proviso", "Income is too low"]
    parts += [
        "data's rows that share them, 93.0%",
        "Barred: age.",
        "31500 or more",
        "owner, tenant",
        "2 to 5",
        "unlike those of the data",
        "Evidence",
    ]
    assert sorted(parts, key=text.index) == parts and words[1]["text"] not in text
    assert words[1]["text"] in click(page, ".provisos summary").inner_text("article") and "99.9%" in page.inner_text(
        "article"
    )


def test_a_rejected_row_says_so(visit, run):
    page = visit(run.forged, verdict=run.rejection)
    assert "false claim on this page" in go(page, "#row-5") and "false claim on this page" not in go(page, "#row-6")
    assert "Rejected" in page.inner_text("#status")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*-file.jsonl")), ids=lambda path: path.stem)
def test_files_of_the_last_release_open_whole(visit, path):
    page = visit(path)
    for record in read(path):
        assert record.get("rule", record.get("error")) in go(page, f"#row-{record['row']}")
        assert not re.search("NaN|undefined|null", page.inner_html("article"))


def sheets(page):
    return ["".join(own.extract_text().split()) for own in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]


def test_every_sheet_has_the_hashes_and_the_date(visit, run):
    page = visit(run.results, rulebook=run.book)
    stamps = digests.of_file(run.results), digests.of_file(run.model), datetime.now(UTC).date().isoformat()
    summary = sheets(page)
    assert "13." in "".join(summary) and "Signature" in "".join(summary), "what is folded away is printed"
    go(page, "#rows?q=app-01")
    page.evaluate("window.print = () => {}")
    page.click("#print")
    expect(page.locator("article")).to_have_count(10)
    outside = """() => [...document.querySelectorAll(".plot:has(.range):has(.mark)")].map((plot) => {
        const [band, mark] = [".range", ".mark"].map((own) => plot.querySelector(own).getBoundingClientRect());
        return mark.right < band.left || band.right < mark.left;
    })"""
    assert set(page.evaluate(outside)) == {False}, "each row's mark must lie in its range"
    rows = sheets(page)
    names = [re.findall(r"APP-01(\d)\(row", sheet) for sheet in rows if "Evidence" in sheet or "Thisrow" in sheet]
    assert all(len(own) == 1 for own in names) and {own[0] for own in names} == set("0123456789")
    assert len(summary) > 1 and all(stamp in sheet for sheet in summary + rows for stamp in stamps)
    assert page.is_visible("#list")


def test_on_a_phone_the_row_opens_in_view_and_at_its_top(visit, run):
    page = visit(run.results, "#rows", verdict=run.verdict, rulebook=run.book)
    page.set_viewport_size(PHONE)
    expect(click(page, "text=APP-020").locator(".headline")).to_be_in_viewport()
    page.evaluate("scrollTo(0, 900)")
    go(page, "#row-21")
    expect(page.locator("article h2")).to_be_in_viewport()
    for fragment in ("#summary", "#rows", "#row-34", "#row-2"):
        go(page, fragment)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_by_keyboard_alone(visit, run):
    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if focused(page) == name:
                return
        pytest.fail(f"Tab never reaches {name}")

    def enter():
        page.keyboard.press("Enter")
        return focused(settled(page))

    page = visit(run.results)
    tab_to("to-rows")
    assert enter() == "Rows"
    tab_to("search")
    page.keyboard.type("APP-034")
    assert enter().startswith("APP-034 (row 34)")
    tab_to("back")
    assert enter() == "APP-034"
    tab_to('Some value is "APP-034" ✕')
    assert enter() == "search"
    tab_to("APP-003")
    enter()
    tab_to("next")
    assert [enter(), enter()] == ["next", "next"] and page.url.endswith("#row-5")
    tab_to("theme")
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    enter()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.parametrize(("scheme", "size"), [("light", None), ("dark", None), ("light", PHONE)])
def test_axe_finds_no_violation(visit, run, scheme, size):
    whole = visit(run.forged, verdict=run.rejection, rulebook=run.book)
    views = [(whole, own) for own in ("#summary", "#rows?q=male&class=0", "#rows?q=zzz", "#row-5", "#row-2")]
    for page, fragment in [*views, (visit(run.book), ""), (visit(run.results, row=34, verdict=run.verdict), "")]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size or page.viewport_size)
        go(page, fragment)
        page.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()


def test_one_applicants_page(visit, run):
    page = visit(run.results, id="APP-034")
    text = page.inner_text("body")
    assert run.records[34]["rule"] in text and set(re.findall(r"APP-\d+", text)) == {"APP-034"}
    assert page.locator(".bin, .shares, a").count() == 0 and "Not verified" in text


def test_rows_in_many_blocks(visit, run, tmp_path):
    good = [own for own in run.records[1:] if "error" not in own]
    records = [good[n % 38] | {"row": n + 5, "extra": good[0]["extra"] | {"id": f"APP-{n}"}} for n in range(9_000)]
    records[0]["run"] = run.records[0]["run"] | {"rows": {"first": 5, "count": 9_000, "sha256": None}}
    page = visit(write(tmp_path / "many.jsonl", records), "#rows")
    assert page.locator("script[data-start]").count() == 3 and (tmp_path / "0.html").stat().st_size < 500_000
    assert search(page, "app-898") == [903] and page.evaluate("document.querySelectorAll('*').length") < 3_000
    for record in (records[n] for n in (8_999, 0, 3_999, 4_000, 8_000)):
        assert record["rule"] in go(page, f"#row-{record['row']}")
        assert page.locator(".witnesses td:first-child").all_inner_texts() == list(record["witnesses"])


def test_users_text_stays_text(visit, hostile, tmp_path):
    explainer, rows = hostile
    explainer.why_to_file(rows, tmp_path / "r.jsonl", 1, why_not=True, protected=[HOSTILE])
    book = write(tmp_path / "book.jsonl", as_book(read(tmp_path / "r.jsonl")))
    page = visit(tmp_path / "r.jsonl", title=HOSTILE, rulebook=book)
    assert page.title() == page.inner_text("h1") == HOSTILE and HOSTILE in page.inner_text("#features")
    for fragment in ("#row-0", "#row-1", "#row-2", "#rows"):
        assert HOSTILE in go(page, fragment) and page.locator("img").count() == 0
    assert search(page, HOSTILE) == [0, 1, 2] and page.locator("img").count() == 0
    assert page.locator("script").count() == 3
