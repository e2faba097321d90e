"""A model as inputs, a score and a decision, in one form for each family."""
