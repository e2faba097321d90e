"""Saved models, told apart by how they begin."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from suffice.errors import ModelError, SufficeError, first_line, listing
from suffice.importers import catboost_models, lightgbm_models, own, skops_files, xgboost_format, xgboost_models
from suffice.importers.options import NoRegressor, Options, Uncut
from suffice.importers.refusals import imported
from suffice.models import learned
from suffice.models.model import Model

MAX_FILE = 2 * 1024**3  # bytes

# A pickle, and the compressions in which joblib wraps one.
_PICKLES = b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18"


def read(path: Path, options: Options, load: Callable[[Any, Options], Model]) -> Model:
    try:
        if path.stat().st_size > MAX_FILE:
            raise _too_large(str(path))
        with path.open("rb") as file:
            raw = file.read(MAX_FILE + 1) if not path.is_file() else file.read()
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read the model {str(path)!r}: {getattr(error, 'strerror', error)}.") from error
    if len(raw) > MAX_FILE:
        raise _too_large(str(path))
    text = raw.removeprefix(b"\xef\xbb\xbf").lstrip()
    what = "a saved model"
    try:
        if learned.is_saved(raw):
            return own.read_rules(learned.loads(raw), options)
        if text.startswith(b"{"):
            what = "a saved XGBoost model"
            document = xgboost_format.parse(text)
            if "features_info" in document or "tree_info" in document:
                raise ModelError("This JSON export cannot be read. Save CatBoost as .cbm, and LightGBM as text.")
            return xgboost_models.from_saved(text, document, options)
        if text.startswith((b"tree\n", b"tree\r\n")):
            what = "a saved LightGBM model"
            return lightgbm_models.from_saved(text.decode(), options)
        if raw.startswith(b"CBM1"):
            what = "a saved CatBoost model"
            return catboost_models.from_saved(raw, options)
        if raw.startswith(b"PK\x03\x04"):
            what = "a skops file"
            return load(_skops(raw, options), options)
        if raw.startswith(_PICKLES) and not raw[:64].replace(b"\n", b"").replace(b"\r", b"").isascii():
            return load(_unpickle(raw, options), options)
    except (NoRegressor, Uncut):  # which the caller tells from other errors
        raise
    except SufficeError as error:
        raise ModelError(f"{path}: {error}") from error
    except KeyError as error:
        raise ModelError(f"{path} is corrupt, or is not {what}: it lacks {error}.") from error
    except RecursionError:
        raise ModelError(f"{path} nests deeper than any saved model does.") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise ModelError(f"{path} is corrupt, or is not {what}: {first_line(error)}") from error
    raise ModelError(
        f"{path} is not a saved model. These can be read: XGBoost's .json and .ubj, LightGBM's text, "
        "CatBoost's .cbm, skops files, what `suffice learn` saves and, with --allow-pickle, pickle and joblib files."
    )


def _too_large(what: str) -> ModelError:
    return ModelError(f"{what} is larger than the limit of {MAX_FILE >> 30} GB for a model file.")


def _skops(raw: bytes, options: Options) -> Any:
    skops = imported("skops.io", "a skops file")
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(raw)).infolist()) > MAX_FILE:
            raise _too_large("Unpacked, it")
        types = skops.get_untrusted_types(data=raw)
    except ModelError:
        raise
    except Exception as error:
        raise ValueError(first_line(error)) from error
    if (strangers := sorted(set(types) - skops_files.trusted())) and not options.allow_pickle:
        raise ModelError(
            f"Loading this file could run code, as it holds {listing(strangers)}. "
            "If you trust it, pass --allow-pickle, or in Python load it yourself and pass the model."
        )
    return _restore(lambda: skops_files.load(raw, types))


def _unpickle(raw: bytes, options: Options) -> Any:
    if not options.allow_pickle:
        raise ModelError(
            "This is a pickle or joblib file, and loading one can run any code. "
            "If you trust it, pass --allow-pickle, or in Python load it yourself and pass the model."
        )
    import joblib

    return _restore(lambda: joblib.load(io.BytesIO(raw)))


def _restore(restore: Callable[[], Any]) -> Any:
    try:
        return restore()
    except SufficeError:
        raise
    except Exception as error:  # the file's own classes may raise anything
        raise ModelError(f"The file cannot be loaded: {first_line(error)}") from error
