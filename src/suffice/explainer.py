"""The public entry: a model, its constraints, and the questions that can be asked of them."""

from suffice.api.audits import Audits
from suffice.api.batches import Batches


class Explainer(Batches, Audits):
    """Proves reasons for a classifier's decisions.

    Args:
        model: A fitted estimator or Booster, the path of a saved model, or `Rules`.
        constraints: Lines of the constraint language, or the path of a file of them.
        data: A table that gives names, types and natural-looking examples. It never narrows a proof.
        threshold: With two classes, the probability from which the second is predicted.
        missing: Whether proofs cover rows with missing values, where the model accepts them.
        labels: What to call the classes, in the model's order, in place of its own labels.
        missing_value: The `missing=` of a saved XGBoost model, whose file has lost it.
    A row is a Series, dict, sequence or one-row frame. Every call takes a `time_limit` in seconds
    (None for no limit), and gives the same answer whatever was asked before.
    """
