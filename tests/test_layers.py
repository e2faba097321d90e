"""Imports run one way, as docs/architecture.md lists them."""

import ast
from pathlib import Path

import suffice

ROOT = Path(suffice.__file__).parent
ORDER = (
    "errors clock outputs spool solvers tables space constraints models _native oracles reasoning counting auditing "
    "runs api explainer samples mining learners verification report loans cli __main__ __init__"
)
APART = {"learners": "models", "verification": "models runs", "report": "models runs", "runs": "models"}


def imports():
    """Pairs of a part of the package and another that it imports."""
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    top, *rest = ".".join(filter(None, [getattr(node, "module", None), alias.name])).split(".")
                    if top == "suffice" and rest and rest[0] not in (own, "__version__"):
                        yield own, rest[0]


def test_each_layer_imports_only_earlier_ones():
    order, pairs = ORDER.split(), set(imports())
    assert ("api", "reasoning") in pairs
    assert [pair for pair in pairs if order.index(pair[0]) < order.index(pair[1])] == []


def test_the_verifier_and_the_learners_share_no_search_code():
    for own, other in imports():
        assert (
            own not in APART
            or other in f"errors clock outputs spool solvers tables space constraints {APART[own]}".split()
        ), own
