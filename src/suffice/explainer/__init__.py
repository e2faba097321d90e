"""`Explainer`, and one module of functions for each group of its verbs."""

from suffice.explainer.explainer import Explainer

__all__ = ["Explainer"]
