"""Provably correct explanations of a classifier's decisions, under constraints between its features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from suffice.api.collected import Results
from suffice.api.listing import Listing
from suffice.api.precisions import Notice, Precision
from suffice.api.records import Refusal
from suffice.api.results import Check, Reason
from suffice.api.verdicts import Audit
from suffice.api.why_not import Change
from suffice.errors import ConstraintError, ModelError, RowError, SufficeError, Undecided
from suffice.explainer import Explainer
from suffice.models.rules import Rules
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
    "Rules",
    "SampleExplainer",
    "SufficeError",
    "Undecided",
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
