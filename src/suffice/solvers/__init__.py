"""One runner for each solver, which owns its deadlines and Ctrl-C. What is asked of them is encoded elsewhere."""
