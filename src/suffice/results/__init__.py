"""Answers as frozen data. What each says of its proof is a list of claims, from which its text and JSON are made."""
