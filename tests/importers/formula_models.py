"""The classes of a model that statsmodels fitted from a formula."""

import numpy as np


def formula_classes(results, threshold=0.5):
    """A row with a gap has no class, and results rule out one whose score is infinite."""

    def predict(rows):
        np.asarray_chkfinite(results.predict(rows, which="linear"))
        return (np.asarray(results.predict(rows)) >= threshold) * 1

    return predict
