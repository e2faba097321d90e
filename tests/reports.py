"""What the report's tests share: files of records, and a second reader of the page's packed rows."""

import base64
import copy
import html
import json
import re
import zlib

from support import full_lines

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">{{ 7*7 }}$\\frac$"


read = full_lines


def write(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def as_book(records):
    """The reasons of some rows as the rules of a book. Its counts are made up."""
    run = copy.deepcopy(records[0]["run"])
    good = [record for record in records if "error" not in record]
    left_out = "run", "extra", "why_not", "protected"
    rules = [{k: v for k, v in own.items() if k not in left_out} | {"row": n, "adds": 1} for n, own in enumerate(good)]
    classes = [{"label": label, "rows": 50, "decided": 20} for label in run["classes"]]
    run["rulebook"] = {"rows": 100, "decided": 40, "classes": classes, "stopped": None, "columns": []}
    rules[0]["run"] = run | {"extra": [], "rows": run["rows"] | {"first": 0, "count": len(rules)}}
    return rules


def visible(markup):
    """The words of some HTML."""
    words = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", markup, flags=re.DOTALL)
    return " ".join(html.unescape(words).split())


def unpacked(text):
    head, _, codes = zlib.decompress(base64.b64decode(text)).partition(b"\0")
    (about, heads), tables, start = json.loads(head), [], 0
    for length, columns in heads:
        tables.append([{} for _ in range(length)])
        for name, values, width in columns:
            for at, row in enumerate(tables[-1]):
                if code := int.from_bytes(codes[start + at : start + width * length : length], "little"):
                    row[name] = values[code - 1]
            start += width * length
    return about, *tables
