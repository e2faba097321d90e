"""One module a library. Each gives a `Model`: its columns, its score, its decision and its own `predict`."""
