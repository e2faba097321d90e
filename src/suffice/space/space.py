"""The features of one explainer, and how users' rows map onto them."""

import copy
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, SufficeError, counted, listing, suggestion
from suffice.space.conditions import Condition
from suffice.space.features import MISSING, Box, Choice, Column, Feature, Floats, Interval, Number, Point
from suffice.tables.table import (
    DIGITS,
    DOUBLE,
    FLAGS,
    GAP,
    HALF,
    KEPT,
    NA,
    NAN,
    NONE,
    NULL,
    NULLABLE,
    NUMBERS,
    OBJECTS,
    SINGLE,
    TEXT,
    TYPES,
    WIDE,
    Table,
    array_forms,
    form_of,
    forms_of,
    is_sparse,
    read_frame,
    type_among,
    unique_names,
    with_gaps,
)
from suffice.tables.values import plain

_UNHALVED = tuple(name for name in TYPES if HALF not in name)
_WHOLE = 2**24  # float32 holds every whole number up to this
_RIVALS = (DOUBLE, SINGLE, NULLABLE), (NONE, NAN, NA), (NUMBERS, TEXT), (FLAGS, DIGITS), (KEPT, NULL)


#: What a model makes of an entry that a sparse matrix leaves out. Under "zero is missing" it is read as it treats
#: sparse matrices, which store no zeros. Under "refused" it is read as it treats dense ones, and that may differ.
Absent: TypeAlias = Literal["zero", "missing", "zero is missing", "refused"]


class Row(NamedTuple):
    """A user's row: its point, and its values as they were given."""

    point: Point
    values: Sequence[Any]


class Space:
    """The model's columns in its own order, then any that only the constraints name."""

    def __init__(self, features: Sequence[Feature], inputs: int, named: bool) -> None:
        self.features = tuple(features)
        self.inputs = inputs  # how many of them the model takes
        self.named = named  # false when neither the model nor the data gave names
        self.names = [feature.name for feature in features]
        self.index = {name: position for position, name in enumerate(self.names)}
        self.absent: Absent = "zero"
        self._doubles: list[int] = []  # the features that must not be given in less than float64
        self._forms: list[tuple[int, str]] = []  # the forms that each feature must be given in
        self._types: dict[int, tuple[str, ...]] = {}  # the only types that some features may be given in
        self._rounded: list[list[int]] = []  # groups that the library takes through float32 if all are integers
        self._always = False  # or else only in an array
        self._coded = [
            f.name
            for f in features
            if isinstance(f, Choice) and f.coded and f.numeric and f.values != tuple(range(len(f.values)))
        ]

    def __len__(self) -> int:
        return len(self.features)

    def narrowed(self, features: Sequence[Feature]) -> "Space":
        """The same columns, read in the same way, with other limits and cells."""
        space = copy.copy(self)
        space.features = tuple(features)
        return space

    def heed_types(self, columns: Sequence[Column], data: Table | None) -> None:
        """Notes where the type in which a value is given can change what the model makes of it."""
        data = data if data is not None and data.typical else None
        keys = () if data is None else data.keys_for(self.names)
        dtypes = [data.columns[key].dtype for key in keys] if data is not None else []
        nullable = {at for at, key in enumerate(keys) if data is not None and NULLABLE in data.forms.get(key, ())}
        # In a Series, these take the type of their neighbours.
        loose = nullable | {at for at, dtype in enumerate(dtypes) if dtype.itemsize <= 2}
        self._doubles = [position for position, column in enumerate(columns) if column.double and position not in loose]
        rounded, kinds = [at for at, column in enumerate(columns) if column.rounds], {own.rounds for own in columns}
        self._rounded = [[at] for at in rounded] if "alone" in kinds else [rounded] * bool(rounded)
        self._always = bool(kinds & {"always", "alone"})
        whole = self._whole(lambda at: not dtypes or dtypes[at].kind in "biu") if self._always else []
        for position, (column, feature) in enumerate(zip(columns, self.features, strict=False)):
            if column.types or (column.double and position in loose):
                self._types[position] = tuple(column.types) or _UNHALVED
            if column.form:
                self._forms.append((position, NULLABLE if position in nullable else column.form))
            if column.flags:
                self._forms.append((position, column.flags))
            if column.gap:
                self._forms.append((position, GAP))
            if isinstance(feature, Choice):
                feature.blank = None if column.form == NONE else feature.blank
                if column.kind == "category" and feature.numeric:
                    self._forms.append((position, NUMBERS))
                continue
            cuts = np.unique(column.cuts[np.isfinite(column.cuts)])
            if position in nullable or (dtypes and dtypes[position] == np.float32):
                feature.frail, feature.single = cuts.tolist(), True
            elif position in whole:
                feature.frail = cuts[np.abs(cuts) >= _WHOLE].tolist()

    def positions(self, names: Iterable[Any] | str) -> list[int]:
        """The features that a user names, each once, in the order given."""
        if isinstance(names, str):
            names = [names]
        if not isinstance(names, Iterable):
            raise SufficeError(f"Expected a list of feature names, not {names!r}.")
        found: dict[int, None] = {}
        for name in map(str, names):
            if name not in self.index:
                raise SufficeError(f"There is no feature {name!r}.{suggestion(name, self.names)}")
            found[self.index[name]] = None
        return list(found)

    def table(self, frame: Any) -> Table:
        """A user's rows as the model takes them. Refuses an array that its library would read in another way."""
        self._refuse_codes(frame)
        self._refuse_sparse_types(frame)
        table = read_frame(frame)
        if self.absent == "zero" or (table.sparse is None and self.absent != "zero is missing"):
            return table
        if self.absent == "refused":
            raise RowError("A pipeline may treat a sparse matrix differently. Pass a sparse data= too, or dense rows.")
        if table.sparse is None:
            own = isinstance(frame, np.ndarray) or (hasattr(frame, "columns") and not isinstance(frame, Table))
            if own and any((column == 0).any() for column in table.columns.values()):
                raise RowError(
                    "XGBoost takes a zero for a value here, but for missing in a sparse matrix, which data= is. "
                    "Pass the rows as a sparse matrix too."
                )
            return table
        if self.absent == "zero is missing":
            if not table.sparse.data.all():
                raise RowError(
                    "This sparse matrix stores some zeros, which XGBoost tells from those that it leaves out. "
                    "Call eliminate_zeros(), or use dense arrays with NaN for what is left out."
                )
            return table
        return with_gaps(table)

    def read(self, row: Any) -> Row:
        """Reads a Series, dict, sequence or one-row frame, refusing values outside the space."""
        self._refuse_sparse_types(row)
        if is_sparse(row):
            row = self.table(row)
        elif self.absent == "zero is missing" and (isinstance(row, np.ndarray) or hasattr(row, "columns")):
            self.table(np.atleast_2d(row) if isinstance(row, np.ndarray) else row)
        labels, values = self._unpack(row)
        sources: Sequence[int] = range(len(values))
        if labels != self.names:
            sources = self._locate(labels, len(values))
            values = [values[position] for position in sources]
        for position in self._doubles:
            self._refuse_narrow(position, getattr(values[position], "dtype", getattr(row, "dtype", None)))
        if self._types and not (isinstance(row, np.ndarray) or hasattr(row, "columns")):
            self._refuse_shorter(row, values)
        if (self._forms or self._types) and not isinstance(row, Mapping | list | tuple):  # which have no forms
            self._refuse_forms(row, values, sources)
        point = tuple([f.encode(value) for f, value in zip(self.features, values, strict=True)])
        if self._rounded and (self._always or isinstance(row, np.ndarray | list)):
            self._refuse_rounded(row, values, point)
        return Row(point, values)

    def read_all(self, frame: Any, strict: bool = True) -> tuple[Floats, NDArray[np.bool_]]:
        """A table's points, and which of them hold only values that the model accepts.

        Text in a column of numbers is an error when `strict`, and otherwise leaves its row out.
        """
        table = self.table(frame)
        columns = list(table.columns.values())
        points = np.empty((len(table), len(self)))
        accepted = np.ones(len(table), dtype=bool)
        if isinstance(frame, list | tuple) and not frame:
            return points, accepted
        sources = self._locate(list(table.columns) if table.has_labels(self.names) else None, len(columns))
        for position in self._doubles:
            self._refuse_narrow(position, columns[sources[position]].dtype)
        for position, (feature, source) in enumerate(zip(self.features, sources, strict=True)):
            column = columns[source]
            if isinstance(feature, Number) and _fits_floats(column):
                points[:, position] = column
            else:
                points[:, position], read = _codes(feature, column.tolist(), strict)
                accepted &= read
            accepted &= feature.hold(feature.everything, points[:, position])  # type: ignore[arg-type]
        names = list(table.columns)
        for position, form in self._forms:
            others = _other_forms(form, table.forms.get(names[sources[position]], frozenset()))
            if others and (strict or form in (*_RIVALS[0], KEPT)):
                raise self._wrong_form(position, form, others[0])
            if others:
                accepted &= [form_of(cell) not in others for cell in columns[sources[position]].tolist()]
        self._refuse_types([table.forms.get(names[source], ()) for source in sources])
        if self._always or table.array:
            for position in self._whole(lambda at: columns[sources[at]].dtype.kind in "biu"):
                accepted &= ~self._crosses(position, points[:, position])
        return points, accepted

    def check_forms(self, table: Table) -> None:
        """Refuses a table whose columns have another form than the model is read in, where that matters."""
        for position, form in self._forms:
            given = table.forms.get(self.names[position], frozenset())
            if others := _other_forms(form, given):
                raise self._wrong_form(position, form, others[0])
        self._refuse_types([table.forms.get(name, ()) for name in self.names])

    @property
    def typing(self) -> list[str]:
        """The types in which the model is read, where it would compute differently in another."""
        listed = {at: types for at, types in self._types.items() if types is not _UNHALVED}
        if len(set(listed.values())) == 1 and len({own for _, own in self._forms if own in _RIVALS[0]}) == 1:
            listed = {at: types for at, types in listed.items() if types not in ((SINGLE,), (NULLABLE,))}
        widths = [form for form in _RIVALS[0] if any(form == own for at, own in self._forms if at not in listed)]
        groups: dict[str, list[str]] = {}
        for position, types in listed.items():
            groups.setdefault(_either(types), []).append(self.names[position])
        said = [f"{listing(names)} given only as {types}" for types, names in groups.items()]
        return [f"numbers given as {' and '.join(widths)}"] * bool(widths) + said

    def write(self, point: Point, row: Row) -> dict[str, Any]:
        """A point in the user's values. An unlisted value that it shares with `row` is that row's own."""
        written = {}
        for feature, code, own, given in zip(self.features, point, row.point, row.values, strict=True):
            unlisted = isinstance(feature, Choice) and code == own == len(feature.values)
            written[feature.name] = plain(given) if unlisted else feature.decode(code)
        return written

    def box(self, conditions: Iterable[Condition]) -> Box:
        """The box of some conditions, by their exact fields."""
        box: Box = [None] * len(self)
        for own in conditions:
            feature = self.features[position := self.index[own.feature]]
            if isinstance(feature, Choice):
                box[position] = (
                    feature.mask(own.values or ()) | own.other * feature.other_bit | own.missing * feature.missing_bit
                )
            else:
                box[position] = (
                    MISSING if own.low is None or own.high is None else Interval(own.low, own.high, own.missing)
                )
        return box

    def meet(self, box: Box, points: Floats) -> NDArray[np.bool_]:
        """Which points lie in a box."""
        inside = np.ones(len(points), dtype=bool)
        for feature, span, column in zip(self.features, box, points.T, strict=True):
            if span is not None:
                inside &= feature.hold(span, column)
        return inside

    def model_input(self, points: Floats) -> list[NDArray[Any]]:
        """The columns that the model takes, in the user's values."""
        return [self.features[position].decode_all(points[:, position]) for position in range(self.inputs)]

    def _locate(self, labels: Sequence[Any] | None, count: int) -> Sequence[int]:
        """Where each feature is among a row's values."""
        if labels is not None:
            given = {name: position for position, name in enumerate(unique_names(labels))}
            # LightGBM keeps a space in a name as an underscore.
            given = {name.replace(" ", "_"): at for name, at in given.items() if name not in self.index} | given
            if self.named or not given.keys().isdisjoint(self.names):
                for name in self.names:
                    if name not in given:
                        hint = suggestion(name, [label for label in given if label not in self.index])
                        raise RowError(f"Column {name!r} is absent.{hint.replace('Known', 'Other columns given')}")
                return [given[name] for name in self.names]
        if count != len(self):
            raise RowError(f"Expected {counted(len(self), 'value')} in a row, but got {count}.")
        return range(count)

    def _unpack(self, row: Any) -> tuple[list[Any] | None, list[Any]]:
        """A row's labels, if it has any, and its values."""
        if isinstance(row, np.ndarray):
            if row.ndim != 1 and (row.ndim != 2 or len(row) != 1):
                raise RowError(f"Expected one row, but got an array of shape {row.shape}.")
            self._refuse_codes(row)
            return None, row.ravel().tolist()
        if "pandas" in sys.modules and isinstance(row, sys.modules["pandas"].Series):
            labels = row.index.tolist()
            numbered = labels[:1] == [0] and labels == list(range(len(labels)))
            return (None if numbered and not set(map(str, labels)) >= set(self.names) else labels), row.tolist()
        if isinstance(row, list | tuple):
            return (list(row._fields) if hasattr(row, "_fields") else None), list(row)
        if isinstance(row, Mapping):
            if self.named or not self.index.keys().isdisjoint(row):
                return list(row), list(row.values())
            if row.keys() != set(range(len(row))):
                raise RowError(
                    "The model has no column names, so a dict's keys mean nothing to it. Give them in data=."
                )
            return None, [row[position] for position in range(len(row))]
        if not hasattr(row, "columns"):
            raise RowError(f"A row is a Series, dict, sequence or one-row frame, not {type(row).__name__}.")
        table = read_frame(row)
        if len(table) != 1:
            raise RowError(f"Expected one row, but got {len(table):,}.")
        values = [column[0] for column in table.columns.values()]
        return (list(table.columns) if table.has_labels(self.names) else None), values

    def _refuse_narrow(self, position: int, dtype: object) -> None:
        if str(dtype).lower() in ("float16", "float32"):
            raise RowError(
                f"Column {self.names[position]!r} is {dtype}, in which this model rounds differently than in "
                f"float64. Pass data= in {dtype} too, or convert the rows to float64."
            )

    def _refuse_forms(self, row: Any, values: Sequence[Any], sources: Sequence[int]) -> None:
        if isinstance(row, np.ndarray):
            forms = [array_forms(cell) for cell in row.reshape(-1, 1)[list(sources)]]
        elif hasattr(row, "columns"):
            table = read_frame(row)
            own = [table.forms.get(name, frozenset()) for name in table.columns]
            forms = [own[source] for source in sources]
        else:  # a Series has one type for all, so it only tells how it writes a missing value
            forms = [forms_of(cell) - {FLAGS, DIGITS} for cell in np.fromiter(values, dtype=object)[:, None]]
        for position, form in self._forms:
            if others := _other_forms(form, forms[position]):
                raise self._wrong_form(position, form, others[0])
        self._refuse_types(forms)

    def _refuse_types(self, forms: Sequence[Collection[str]]) -> None:
        for position, types in self._types.items():
            if (given := type_among(forms[position])) and given not in types:
                raise self._wrong_type(position, given)

    def _refuse_shorter(self, row: Any, values: Sequence[Any]) -> None:
        """A Series widens each value to suit the others, so it only shows a type that is too short."""
        for position, types in self._types.items():
            dtype: Any = getattr(values[position], "dtype", getattr(row, "dtype", None))
            dtype = getattr(dtype, "numpy_dtype", dtype)
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not _widens(types, dtype):
                raise self._wrong_type(position, dtype.name)

    def _wrong_type(self, position: int, given: str) -> RowError:
        types = self._types[position]
        return RowError(
            f"Column {self.names[position]!r} holds {given}, in which this model may compute differently than in "
            f"{DOUBLE if types is _UNHALVED else _either(types)}. Pass data= in the same types as the rows, "
            "or convert the rows."
        )

    def _whole(self, is_whole: Callable[[int], bool]) -> list[int]:
        """The numbers that the library takes through float32, given which are integers."""
        return [position for group in self._rounded if all(map(is_whole, group)) for position in group]

    def _wrong_form(self, position: int, form: str, given: str) -> RowError:
        name = self.names[position]
        if form == NUMBERS:
            return RowError(f"Column {name!r} holds text, but the model's categories for it are numbers. Convert it.")
        if form in (FLAGS, DIGITS):
            return RowError(f"Column {name!r} holds {given}, which this pipeline does not take for {form}. Convert it.")
        if form == KEPT:
            return RowError(f"Column {name!r} holds {given}, which this pipeline turns into NaN. Give it as pandas.")
        fact = f"writes a missing value as {given}" if form in (*_RIVALS[1], GAP) else f"is {given}"
        return RowError(
            f"Column {name!r} {fact}, which this pipeline treats differently from {form}. "
            "Pass data= in the same form as the rows, or convert the rows."
        )

    def _crosses(self, position: int, values: Floats) -> NDArray[np.bool_]:
        """Which values fall in another cell as float32."""
        feature = self.features[position]
        assert isinstance(feature, Number)
        crossed = np.searchsorted(feature.cuts, values) != np.searchsorted(feature.cuts, values.astype(np.float32))
        return np.asarray(crossed)

    def _refuse_rounded(self, row: Any, values: Sequence[Any], point: Point) -> None:
        # A Series makes floats of whole numbers if any other column has fractions.
        series = not isinstance(row, np.ndarray) and hasattr(row, "dtype")
        for position in self._whole(
            lambda at: isinstance(plain(values[at]), int) or (series and self.features[at].style != "decimal")
        ):
            if _WHOLE < abs(value := point[position]) < 2**64 and self._crosses(position, np.array([value]))[0]:
                raise RowError(
                    f"Column {self.names[position]!r} holds {value:.0f}. LightGBM takes an array of integers through "
                    f"float32, which makes it {float(np.float32(value)):.0f}, on the other side of a split. "
                    "Give that number instead, or use floats both here and in predict."
                )

    def _refuse_sparse_types(self, rows: Any) -> None:
        """Transformers make a sparse matrix of a pandas frame whose columns all have a sparse type."""
        if self.absent == "refused" and hasattr(rows, "iloc") and hasattr(rows, "sparse"):
            raise RowError(
                "A pipeline may treat sparse columns differently. Convert them with .sparse.to_dense() or .to_coo()."
            )

    def _refuse_codes(self, rows: Any) -> None:
        if not (self._coded and isinstance(rows, np.ndarray)):
            return
        words = any(isinstance(f, Choice) and f.values and not f.numeric for f in self.features[: self.inputs])
        if rows.dtype != object or not words:  # it takes no array that holds text
            raise RowError(
                f"In an array, the model's library would read column {self._coded[0]!r} as category codes and not "
                "as its categories. Pass a frame, Series or dict."
            )


@cache
def _widens(types: tuple[str, ...], dtype: np.dtype[Any]) -> bool:
    """Whether a value of one of these types may have become one of `dtype`, beside others."""
    return any(np.can_cast(own.split()[-1].lower(), dtype) for own in types if own != OBJECTS)


def _either(types: Sequence[str]) -> str:
    if set(WIDE) <= set(types):
        types = [*(name for name in types if name not in WIDE), DOUBLE, "integers of 32 bits or more"]
    return " or ".join(name for name in types if name != OBJECTS)


def _other_forms(form: str, forms: frozenset[str]) -> list[str]:
    if form == GAP:
        return [other for other in (NONE, NA) if other in forms and OBJECTS in forms]
    return [other for rivals in _RIVALS if form in rivals for other in rivals if other != form and other in forms]


def _codes(feature: Feature, cells: list[Any], strict: bool) -> tuple[Floats, NDArray[np.bool_]]:
    """The code of each cell, and whether it could be read. Each distinct value is read once."""
    try:
        places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
        distinct, spread = list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
    except TypeError:  # a cell holds a list, which is refused below
        distinct, spread = cells, np.arange(len(cells))
    codes, read = np.zeros(len(distinct)), np.zeros(len(distinct), dtype=bool)
    for place, value in enumerate(distinct):
        try:
            codes[place] = code = feature.code(value)
            read[place] = not (isinstance(feature, Choice) and code == len(feature.values) and feature.resembles(value))
        except RowError:
            if strict:
                raise
    return codes[spread], read[spread]


def _fits_floats(column: NDArray[Any]) -> bool:
    if column.dtype.kind in "iu":
        return bool(((column > -(2**53)) & (column < 2**53)).all())
    return column.dtype.kind in "bf"
