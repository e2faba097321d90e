"""Checks a results file without trusting the search.

It shares the model's importer and the constraints' parser with the rest of the package, and no more:
no cells, no clauses and no oracle. Its proofs come from the extension, and count only once `checker` accepts them.
"""

from suffice.verification.verifying import verify

__all__ = ["verify"]
