"""The folder of proofs that `check.py` reads."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from suffice.errors import SufficeError
from suffice.outputs import file_errors, require_new
from suffice.runs import files
from suffice.verification import checker
from suffice.verification.checker import Json
from suffice.verification.verifier import Ruling


class ProofFolder:
    """A claim that many rows make is written once, under one of them."""

    def __init__(self, path: Path, draft: Path) -> None:
        self._path, self._draft = path, draft
        self.claims = 0
        self.awaited: set[str] = set()  # a worker gives each proof once, and perhaps with a later row

    def add(self, row: int, ruling: Ruling) -> None:
        certificate, line = ruling.certificate, {"row": row, "what": ruling.what}
        with file_errors("write", self._path):
            if certificate is None:
                line |= {"proof": None, "cause": ruling.cause}
            else:
                file = self._draft / "proofs" / certificate.name
                if file.exists():
                    return
                if certificate.proof is None:
                    self.awaited.add(certificate.name)
                    return
                self.awaited.discard(certificate.name)
                file.write_bytes(certificate.proof)
                line |= certificate.claim | {"proof": certificate.name}
            with (self._draft / "claims.jsonl").open("ab") as claims:
                claims.write(files.encode(line))
        self.claims += 1


@contextmanager
def proof_folder(path: Path, model: Json, source: Json) -> Iterator[ProofFolder]:
    """A new folder, which takes its name only when it is whole."""
    require_new(path)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with file_errors("write", path):
            (draft / "proofs").mkdir(parents=True)
            (draft / "claims.jsonl").touch()
            (draft / "check.py").write_bytes((resources.files(__package__) / "checker.py").read_bytes())
            (draft / "model.json").write_bytes(text := files.encode(model))
        about = {"format": checker.FORMAT, "version": checker.VERSION, "model_sha256": hashlib.sha256(text).hexdigest()}
        yield (folder := ProofFolder(path, draft))
        if folder.awaited:
            raise SufficeError("A worker lost a proof, so none were saved. Verify again, perhaps with one job.")
        with file_errors("write", path):
            (draft / "about.json").write_bytes(files.encode(about | {"claims": folder.claims, "source": source}))
            require_new(path)
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
