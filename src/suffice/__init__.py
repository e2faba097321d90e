"""Provably correct explanations of a classifier's decisions, under constraints between its features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from suffice.errors import ConstraintError, ModelError, RowError, SufficeError, Undecided
from suffice.explainer import Explainer
from suffice.explainer.collected import Results
from suffice.explainer.rulebooks import Rulebook
from suffice.importers.curves import increasing
from suffice.models.rules import Rules
from suffice.results.audit import Audit
from suffice.results.change import Change
from suffice.results.check import Check
from suffice.results.listing import Listing
from suffice.results.notice import Notice
from suffice.results.precision import Precision
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.space.conditions import Condition

if TYPE_CHECKING:
    from suffice.learners import DecisionListClassifier, DecisionSetClassifier, OptimalTreeClassifier
    from suffice.mining import mine_constraints
    from suffice.models.binarised import BinarisedNetwork
    from suffice.report import write_report
    from suffice.samples import SampleExplainer
    from suffice.verification import verify

__version__ = "0.2.0"

__all__ = [
    "Audit",
    "BinarisedNetwork",
    "Change",
    "Check",
    "Condition",
    "ConstraintError",
    "DecisionListClassifier",
    "DecisionSetClassifier",
    "Explainer",
    "Listing",
    "ModelError",
    "Notice",
    "OptimalTreeClassifier",
    "Precision",
    "Reason",
    "Refusal",
    "Results",
    "RowError",
    "Rulebook",
    "Rules",
    "SampleExplainer",
    "SufficeError",
    "Undecided",
    "increasing",
    "mine_constraints",
    "verify",
    "write_report",
]

# These load scikit-learn or other heavy modules, so they are imported on first use.
_LAZY = {
    "BinarisedNetwork": "suffice.models.binarised",
    "DecisionListClassifier": "suffice.learners",
    "DecisionSetClassifier": "suffice.learners",
    "OptimalTreeClassifier": "suffice.learners",
    "SampleExplainer": "suffice.samples",
    "mine_constraints": "suffice.mining",
    "verify": "suffice.verification",
    "write_report": "suffice.report",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'suffice' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
