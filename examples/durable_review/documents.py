"""Documents stay on disk. State holds only a reference, so each checkpoint stays small."""

import hashlib
from pathlib import Path

from pydantic import BaseModel


class DocumentRef(BaseModel):
    path: str
    sha256: str


def refer_to(path: Path) -> DocumentRef:
    return DocumentRef(path=str(path.resolve()), sha256=hashlib.sha256(path.read_bytes()).hexdigest())


def read_clauses(document: DocumentRef) -> list[str]:
    content = Path(document.path).read_bytes()
    if hashlib.sha256(content).hexdigest() != document.sha256:
        raise ValueError(f"{document.path} has changed since the review began")
    return content.decode().strip().split("\n\n")
