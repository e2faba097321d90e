"""The models that suffice itself defines: rules, learned models and binarised networks."""

from dataclasses import replace
from functools import partial

from suffice.errors import ModelError, counted
from suffice.importers.estimators import as_objects
from suffice.importers.options import Options
from suffice.models.binarised import Binarised, BinarisedNetwork
from suffice.models.learned import LearnedRules
from suffice.models.model import Library, Model
from suffice.models.rules import RuleList, Rules
from suffice.space import Column

_OWN = "it is read from the same rows that its predict takes"


def _read_plain(rules: Rules, options: Options) -> Model:
    if options.cut is not None:
        raise ModelError("Rules give no probability, so they take no threshold.")
    return Model(
        title=counted(len(rules.rules), "rule"),
        columns=[Column(name, "any") for name in rules.features],
        named=True,
        classes=rules.classes,
        library=Library(rules._indexes, _OWN),
        score=RuleList(rules.lines, [rules.classes.index(label) for _, label in (*rules.rules, ("", rules.default))]),
    )


def read_rules(model: Rules, options: Options) -> Model:
    """Any rules as a model. Learned ones bring their columns' types and their own `predict`."""
    if not isinstance(model, LearnedRules):
        return _read_plain(model, options)
    data = options.data
    if not model.named and data is not None and data.named:
        if set(model.features) <= set(data.columns):
            model = model.renamed(model.features)
        elif len(data.columns) == len(model.features):
            model = model.renamed(list(data.columns))
    columns = [
        Column(name, "category", tuple(model._codes[name]), unknown=True)
        if name in model.categories
        else Column(name, "number" if name in model.tested else "any")
        for name in model.features
    ]
    return replace(
        _read_plain(model, options),
        title=f"{model.kind}, {counted(len(model.rules), 'rule')}",
        columns=columns,
        named=model.named,
        library=Library(model.indexes, _OWN),
        # For a search or pipeline round the learner, whose own `predict` is the one called.
        converters={at: partial(as_objects, None) for at, column in enumerate(columns) if column.kind != "number"},
    )


def read_binarised(network: BinarisedNetwork, options: Options) -> Model:
    if options.cut is not None:
        raise ModelError("A binarised network gives no probability, so it takes no threshold.")
    return Model(
        title=f"binarised network, {network._shape}",
        columns=[Column(name, "category", (0, 1), missing=False) for name in network.features],
        named=network._named,
        classes=network.classes,
        library=Library(network._indexes, _OWN),
        score=Binarised(network.layers),
    )
