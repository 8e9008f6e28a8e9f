"""Which files of an export folder are mlptool's, so that it never replaces or deletes anything else.

The manifest lists each file with its owners and with the digest of what was written. An owner is a model's name, or
FIRMWARE. Before a file changes, the manifest accepts both its old and its new digest, so a write may stop at any
moment. A lock keeps two writers apart."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.files import remove_drafts, write_whole, written_together

PRIVATE = ".mlptool"  # the folder for the manifest and the latest model
FIRMWARE = "firmware/"  # the folder of what `flash` builds, and those files' owner: no model can have this name
MANIFEST_VERSION = 2
LOCK_SECONDS = 120
SHARED_PREFIX = "mlp"  # of the runtime's files, which all models in a folder share


@dataclass
class Entry:
    owners: list[str] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root, self._path = root, root / PRIVATE / "manifest.json"
        self.latest: dict[str, Any] | None = None  # about the last export; None if there is none
        self._entries: dict[str, Entry] = {}
        if self._path.exists():
            try:
                self._read(json.loads(self._path.read_bytes()))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise MlptoolError(f"{self._path} is damaged; export to another folder, or delete this one") from error

    @property
    def owners(self) -> set[str]:
        return {owner for entry in self._entries.values() for owner in entry.owners}

    def files_of(self, owner: str) -> list[str]:
        return [file for file, entry in self._entries.items() if owner in entry.owners]

    def obstacle(self, owner: str, file: str, content: bytes) -> str | None:
        """Why `owner` may not put `content` there; None if it may."""
        path, entry = self.root / file, self._entries.get(file, Entry())
        if not path.exists() and not path.is_symlink():
            return None
        present = _digest_of(path)
        if present == _digest(content):
            return None
        if present not in entry.digests:
            cause = "was changed after mlptool wrote it" if entry.digests else "was not written by mlptool"
            return f"{path} {cause}; move it away, or export to another folder"
        if owner not in entry.owners and not path.name.startswith(SHARED_PREFIX):
            return f"{path} belongs to the model {entry.owners[0]!r}; choose another name"
        return None

    def check(self, owner: str, contents: Mapping[str, bytes]) -> None:
        for file, content in contents.items():
            if obstacle := self.obstacle(owner, file, content):
                raise MlptoolError(obstacle)

    def write(self, owner: str, contents: Mapping[str, bytes], first: Callable[[], None] = lambda: None) -> None:
        """Writes the files together with all that `first` writes, and the manifest last."""
        self.check(owner, contents)
        remove_drafts(self._path)
        digests = {file: _digest(content) for file, content in contents.items()}
        for file, digest in digests.items():
            entry = self._entries.setdefault(file, Entry())
            entry.owners, entry.digests = sorted({*entry.owners, owner}), sorted({*entry.digests, digest})
        self._save()
        with written_together():
            first()
            for file, content in contents.items():
                path = self.root / file
                remove_drafts(path)
                if not path.is_file() or path.read_bytes() != content:  # an untouched file needs no rebuilding
                    write_whole(path, content)
                self._entries[file].digests = [digests[file]]
            self._save()

    def release(self, owner: str, kept: Mapping[str, bytes]) -> None:
        """Gives up the owner's other files, and deletes those that are unchanged and that nobody else uses."""
        for file, entry in list(self._entries.items()):
            if owner in entry.owners and file not in kept:
                entry.owners.remove(owner)
            if not entry.owners:
                path = self.root / file
                if path.resolve().is_relative_to(self.root.resolve()) and _digest_of(path) in entry.digests:
                    path.unlink()
                del self._entries[file]
        self._save()

    def _save(self) -> None:
        files = {file: asdict(entry) for file, entry in self._entries.items()}
        manifest = {"version": MANIFEST_VERSION, "latest": self.latest, "files": files}
        write_whole(self._path, json.dumps(manifest, indent=1).encode())

    def _read(self, manifest: dict[str, Any]) -> None:
        if "version" not in manifest:
            self._entries = _from_version_1(manifest["files"])
        elif manifest["version"] > MANIFEST_VERSION:
            raise MlptoolError(f"{self.root} was exported by a newer mlptool; upgrade, or export to another folder")
        else:
            self.latest = manifest["latest"] and dict(manifest["latest"])
            self._entries = {file: Entry(**entry) for file, entry in manifest["files"].items()}


@contextmanager
def locked_ledger(root: Path) -> Iterator[Ledger]:
    """The system lets go of the lock when a process dies, so none is ever left behind."""
    (root / PRIVATE).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(root / PRIVATE / "lock", timeout=LOCK_SECONDS):
            yield Ledger(root)
    except Timeout as error:
        raise MlptoolError(f"another mlptool is still writing to {root}; try again when it has finished") from error


def _from_version_1(files_by_model: Mapping[str, Mapping[str, str]]) -> dict[str, Entry]:
    """Version 1 listed files by model."""
    entries: dict[str, Entry] = {}
    for name, files in files_by_model.items():
        for file, digest in files.items():
            entry = entries.setdefault(file, Entry())
            entry.owners.append(name)
            entry.digests.append(digest)
    return entries


def _digest_of(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()  # git on Windows changes line ends
