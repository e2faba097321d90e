"""Results as a notebook shows them. Users' text is only ever text."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from suffice.results.display import Display, as_word

ROWS = 10  # of a table's results

BLUE = "#2a78b5"
_CELL = "text-align:left;padding:2px 12px 2px 0;vertical-align:top"


def text_html(result: object) -> str:
    """Any result as it prints, with its first line in bold."""
    first, _, rest = str(result).partition("\n")
    return _block(f'<div style="white-space:pre-wrap"><b>{escape(first)}</b>\n{escape(rest)}</div>')


def reason_html(shown: Display, notes: str) -> str:
    """A reason's conditions beside the row's own values. `notes` is the rest of its text."""
    tables = "".join(
        _table(
            (escape(title), "This row" * lines[0].personal),
            [(f"<code>{escape(own.words)}</code>", escape(as_word(own.value)) * own.personal) for own in lines],
        )
        for title, lines in shown.sections
        if lines
    )
    notes = "\n".join(filter(None, [shown.formal, shown.aside, notes]))
    rest = f'<div style="white-space:pre-wrap;opacity:.75">{escape(notes)}</div>'
    return _block(f"<div><b>{escape(shown.headline)}</b></div>{tables}{rest}")


def results_html(summary: str, shares: Mapping[str, float], first: Sequence[Mapping[str, Any]], count: int) -> str:
    bar = '<span style="display:inline-block;height:.7em;width:{:.0f}px;background:{}"></span> {:.0%}'
    features = [(escape(name), bar.format(160 * share, BLUE, share)) for name, share in shares.items()]
    rows = [(str(r["row"]), f"<code>{escape(r.get('rule') or r['error'])}</code>") for r in first]
    more = f"<div>and {count - len(first):,} more</div>" * (count > len(first))
    tables = _table(("Feature", "Share of reasons"), features[:ROWS]) + _table(("Row", "Reason"), rows)
    return _block(f"<div><b>{escape(summary)}</b></div>{tables}{more}")


def _block(inner: str) -> str:
    """The classes keep MathJax from reading dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{inner}</div>'


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="{_CELL}">{cell}</{tag}>' for cell in cells) + "</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"
