"""Explains any black box from a sample of its decisions: exact for the sample, and claiming nothing beyond it."""

from suffice.samples.explainer import SampleExplainer

__all__ = ["SampleExplainer"]
