"""Imports run one way, as docs/architecture.md lists them."""

import ast
import re
import sys
from collections import Counter
from pathlib import Path

import suffice

ROOT = Path(suffice.__file__).parent
ORDER = (
    "errors clock arguments outputs spool solvers tables space constraints results models importers _native oracles "
    "problem reasoning counting auditing runs explainer samples mining learners verification report loans cli "
    "__main__ __init__"
)
APART = {
    "learners": "models",
    "verification": "models importers runs _native",
    "report": "models runs",
    "runs": "models",
}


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
    assert ("explainer", "reasoning") in pairs
    assert [pair for pair in pairs if order.index(pair[0]) < order.index(pair[1])] == []


def test_the_verifier_and_the_learners_share_no_search_code():
    for own, other in imports():
        assert (
            own not in APART
            or other in f"errors clock outputs spool solvers tables space constraints {APART[own]}".split()
        ), own


def test_the_verifier_takes_only_untrusted_proofs_from_the_extension():
    uses = {
        (path.name, name)
        for path in (ROOT / "verification").glob("*.py")
        for name in re.findall(r"_native\b(\.\w+|)", path.read_text("utf-8"))
    }
    assert uses == {("certificates.py", ""), ("certificates.py", ".write_proof")}


def test_the_checker_is_short_and_imports_only_the_standard_library_and_numpy():
    text = (ROOT / "verification" / "checker.py").read_text("utf-8")
    nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom)]
    tops = {(getattr(node, "module", None) or alias.name).split(".")[0] for node in nodes for alias in node.names}
    assert tops - sys.stdlib_module_names == {"numpy"} and len(text.splitlines()) <= 600


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in ROOT.rglob("*.py"))
    names = Counter(node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_above_the_oracles_asks_for_a_family():
    for package in ("reasoning", "counting", "auditing", "explainer", "results", "cli"):
        for path in (ROOT / package).rglob("*.py"):
            assert not re.search(r"isinstance\(.*\b(Trees|Network|RuleList|Binarised)", path.read_text("utf-8")), path
