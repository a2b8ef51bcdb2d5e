"""A session's checkpoints on disk: a manifest each, and their bytes in chunks that they share.

A chunk is named by its content, so what has not changed is not written again. Every file ends
with the CRC-32 of the rest, and gets its name only when it is whole. See docs/persistence.md.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import io
import mmap
import os
import pickle
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from json import dumps, loads  # By name, since a cell may patch the module.
from typing import Any

FORMAT = 2
CHUNK_BYTES = 4 << 20
INLINE_BYTES = 2000
MAX_AUTOMATIC = 100

Blob = dict[str, Any]
"""`size`, and the names of its `chunks` or its `inline` bytes in base64."""
Entry = dict[str, Any]
"""A value's pickle, its large buffers, and the variables that it refers to."""
Manifest = dict[str, Any]


class Damaged(BaseException):
    """Not an Exception, so that no loader of a single variable takes it for its own failure."""


def chunks_in(part: object) -> Iterator[tuple[str, int]]:
    """The name and size of each chunk that a manifest, or a part of one, refers to."""
    if isinstance(part, dict) and isinstance(part.get("chunks"), list):
        for index, name in enumerate(part["chunks"]):
            yield name, min(CHUNK_BYTES, part["size"] - index * CHUNK_BYTES)
    elif isinstance(part, (dict, list)):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from chunks_in(inner)


def has_same_bytes(entry: Entry | None, other: Entry | None) -> bool:
    keys = ("stream", "buffers", "needs")
    return entry is not None and other is not None and all(entry[it] == other[it] for it in keys)


def _from_format_1(manifest: Manifest) -> Manifest:
    """It had only the reason for what was unsaved, and did not say whose parts a variable had."""
    origins, entries = manifest["origins"], manifest["variables"]
    lenders = [entry["names"][0] for entry in entries if entry["lent"]]
    for entry in entries:
        entry["borrows"] = [
            name for name in lenders if "alone" in entry and name != entry["names"][0]
        ]
    unsaved = manifest["unsaved"].items()
    gaps = {name: {"name": name, "why": why, "cell": origins.get(name)} for name, why in unsaved}
    return {**manifest, "unsaved": gaps, "slots": {}}


def _checksum(data: bytes | memoryview) -> bytes:
    return b"%08x" % zlib.crc32(data)


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.expanduser(folder)
        self.written = 0
        self._files_of: dict[str, dict[str, int]] = {}

    def create(self) -> None:
        os.makedirs(self.folder, 0o700, exist_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def put(self, data: memoryview) -> str:
        name = hashlib.sha256(data).hexdigest()[:32]
        with contextlib.suppress(OSError):
            if os.path.getsize(self._path(name)) == len(data) + 8:
                return name
        self._write(name, data)
        return name

    def inline(self, data: bytes | bytearray) -> Blob:
        return {"size": len(data), "inline": base64.b64encode(data).decode()}

    def commit(self, name: str, manifest: Manifest) -> None:
        self._sync_folder()  # The chunks must be on disk before the manifest that names them.
        self._write(f"{name}.json", dumps({"format": FORMAT, **manifest}).encode())
        self._sync_folder()

    def manifest(self, name: str) -> Manifest:
        try:
            with open(self._path(f"{name}.json"), "rb") as file:
                data = file.read()
        except OSError as error:
            raise Damaged("its file is missing") from error
        if _checksum(data[:-8]) != data[-8:]:
            raise Damaged("its file is damaged")
        manifest: Manifest = loads(data[:-8])
        if manifest["format"] > FORMAT:
            raise Damaged("a later kernelmux wrote it")
        return _from_format_1(manifest) if manifest["format"] == 1 else manifest

    def verify(self, name: str) -> None:
        scratch = memoryview(bytearray(CHUNK_BYTES))
        for chunk, size in set(chunks_in(self.manifest(name))):
            self._read(chunk, scratch[:size])

    def buffer(self, blob: Blob) -> mmap.mmap | bytearray:
        memory = allocate(blob["size"])
        self.read_into(memoryview(memory), blob["chunks"])
        return memory

    def stream(self, *blobs: Blob) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self, blobs))

    def read_into(self, view: memoryview, names: list[str]) -> None:
        parts = [view[start : start + CHUNK_BYTES] for start in range(0, len(view), CHUNK_BYTES)]
        if len(parts) == 1:
            return self._read(names[0], view)
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            list(pool.map(self._read, names, parts))

    def borrow(self, source: Store, name: str) -> None:
        """Takes in another session's checkpoint, by links where the disk allows."""
        self.create()
        for file in [*dict(chunks_in(source.manifest(name))), f"{name}.json"]:
            try:
                os.link(source._path(file), self._path(file))
            except FileNotFoundError as error:
                raise Damaged("a part of it is missing") from error
            except FileExistsError:
                pass
            except OSError:
                shutil.copyfile(source._path(file), self._path(file))

    def sizes(self, names: Iterable[str]) -> dict[str, int]:
        """The files of these checkpoints."""
        files: dict[str, int] = {}
        for name in names:
            with contextlib.suppress(Damaged):
                if name not in self._files_of:
                    self.note_files(name, dict(chunks_in(self.manifest(name))))
                files.update(self._files_of[name])
        return files

    def note_files(self, name: str, chunks: dict[str, int]) -> None:
        """So that its manifest need not be read again."""
        size = os.path.getsize(self._path(f"{name}.json"))
        self._files_of[name] = {**chunks, f"{name}.json": size}

    def names(self) -> set[str]:
        return set(os.listdir(self.folder))

    def tidy(self, pinned: list[str], others: list[str], cap: float) -> list[str]:
        """Keeps the pinned, and the latest others that fit. Returns those dropped."""
        files = self.sizes(pinned)
        left, size = list(others), sum(files.values())
        while left and len(others) - len(left) < MAX_AUTOMATIC:
            theirs = self.sizes(left[-1:])
            size += sum(theirs[name] for name in theirs.keys() - files.keys())
            if size > cap:
                break
            files.update(theirs)
            left.pop()
        self._files_of = {
            name: it for name, it in self._files_of.items() if f"{name}.json" in files
        }
        for file in os.listdir(self.folder):
            if file not in files and not file.endswith(".note"):
                with contextlib.suppress(OSError):
                    os.unlink(self._path(file))
        return left

    def note(self, name: str) -> str:
        """The path of a small file that is not part of any checkpoint."""
        return self._path(f"{name}.note")

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _write(self, name: str, data: bytes | memoryview) -> None:
        draft = self._path(f"{os.urandom(8).hex()}.draft")
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(data)
            file.write(_checksum(data))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, self._path(name))
        self.written += len(data) + 8

    def _sync_folder(self) -> None:
        with contextlib.suppress(OSError):  # Windows cannot open a folder.
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _read(self, name: str, view: memoryview) -> None:
        try:
            with open(self._path(name), "rb") as file:
                if file.readinto(view) == len(view) and file.read() == _checksum(view):
                    return
            os.unlink(self._path(name))  # Otherwise the next checkpoint would reuse it.
        except FileNotFoundError:
            pass
        raise Damaged("a part of it is damaged or missing")


def allocate(size: int) -> mmap.mmap | bytearray:
    """A large bytearray would be filled with zeros first, which takes as long as the reading."""
    if size < CHUNK_BYTES:
        return bytearray(size)
    if sys.platform == "win32":
        return mmap.mmap(-1, size)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)  # As numpy does; it keeps forks quick.
    return memory


class Sink:
    """Cuts what is written into chunks. `admit` gets each size first, and may raise."""

    def __init__(self, store: Store, admit: Callable[[int], None]) -> None:
        self._store = store
        self._admit = admit
        self._pending = bytearray()
        self._chunks: list[str] = []
        self._size = 0

    def write(self, data: Any) -> None:
        view = pickle.PickleBuffer(data).raw()
        self._admit(len(view))
        self._size += len(view)
        while view:
            room = CHUNK_BYTES - len(self._pending)
            part, view = view[:room], view[room:]
            if len(part) == CHUNK_BYTES:
                self._put(part)
            else:
                self._pending += part
                if len(part) == room:
                    self._flush()

    def finish(self) -> Blob:
        if self._size <= INLINE_BYTES:
            blob = self._store.inline(self._pending)
        else:
            self._flush()
            blob = {"size": self._size, "chunks": self._chunks}
        self._pending, self._chunks, self._size = bytearray(), [], 0
        return blob

    def _flush(self) -> None:
        if self._pending:
            self._put(memoryview(self._pending))
            self._pending = bytearray()

    def _put(self, chunk: memoryview) -> None:
        self._admit(0)
        self._chunks.append(self._store.put(chunk))


class _Reader(io.RawIOBase):
    def __init__(self, store: Store, blobs: Iterable[Blob]) -> None:
        self._store = store
        self._parts: list[tuple[str, int] | bytes] = []
        for blob in blobs:
            self._parts += (
                [base64.b64decode(blob["inline"])] if "inline" in blob else chunks_in(blob)
            )
        self._parts.reverse()
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        view = memoryview(target)
        if not self._rest and (direct := self._read_whole_chunks(view)):
            return direct
        if not self._rest and self._parts:
            part = self._parts.pop()
            if isinstance(part, bytes):
                self._rest = memoryview(part)
            else:
                self._rest = memoryview(bytearray(part[1]))
                self._store.read_into(self._rest, [part[0]])
        size = min(len(view), len(self._rest))
        view[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def _read_whole_chunks(self, view: memoryview) -> int:
        names: list[str] = []
        while self._parts and len(view) >= (len(names) + 1) * CHUNK_BYTES:
            part = self._parts[-1]
            if isinstance(part, bytes) or part[1] < CHUNK_BYTES:
                break
            names.append(part[0])
            self._parts.pop()
        if names:
            self._store.read_into(view[: len(names) * CHUNK_BYTES], names)
        return len(names) * CHUNK_BYTES
