"""Directories: on disk, within an archive, or of files that were uploaded together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from symnet.errors import LimitError
from symnet.io.paths import is_system_file, join_path, make_sort_key, normalize_path
from symnet.io.sources.base import Source
from symnet.io.sources.files import DiskFile, File
from symnet.messages import format_name, translate_decode_errors

MAX_DIRECTORY_DEPTH = 40


class Directory(Source):
    def list_entries(self) -> Sequence[Source]:
        """The direct children, without hidden files and system files."""
        raise NotImplementedError

    def iter_files(self) -> Iterator[Source]:
        for entry in self.list_entries():
            yield from entry.iter_files() if isinstance(entry, Directory) else [entry]


@dataclass(frozen=True, eq=False)
class DiskDirectory(Directory):
    location: Path

    def list_entries(self) -> Sequence[Source]:
        with translate_decode_errors(self.name, "a directory"), os.scandir(self.location) as scan:
            found = [
                entry
                for entry in scan
                if not is_system_file(entry.name) and not self._is_cycle(entry)
            ]
            return [
                (DiskDirectory if entry.is_dir() else DiskFile)(
                    join_path(self.name, entry.name), self.location / entry.name
                )
                for entry in sorted(found, key=lambda entry: make_sort_key(entry.name))
            ]

    def _is_cycle(self, entry: os.DirEntry[str]) -> bool:
        ancestors = (
            (self.location, *self.location.parents) if entry.is_symlink() and entry.is_dir() else ()
        )
        return any(directory.samefile(entry) for directory in ancestors)


@dataclass(frozen=True, eq=False)
class Listing(Directory):
    """A directory whose entries are known: part of an archive, or files that came together."""

    members: tuple[Source, ...]

    @classmethod
    def from_archive(cls, name: str, members: Iterable[tuple[str, File]]) -> Listing:
        ordered = sorted(members, key=lambda member: make_sort_key(member[0]))
        return cls.from_paths(name, [(path.split("/"), file) for path, file in ordered])

    @classmethod
    def from_paths(cls, name: str, paths: Iterable[tuple[Sequence[str], Source]]) -> Listing:
        """Arrange files in directories by the parts of their paths, keeping their order."""
        order: list[Source | str] = []
        directories: dict[str, list[tuple[Sequence[str], Source]]] = {}
        for parts, file in paths:
            if len(parts) > MAX_DIRECTORY_DEPTH:
                raise LimitError(
                    f"{format_name(name)} nests {len(parts)} directories; the limit is "
                    f"{MAX_DIRECTORY_DEPTH}. Flatten it."
                )
            if is_system_file(parts[0]):
                continue
            if len(parts) == 1:
                order.append(file)
            elif parts[0] in directories:
                directories[parts[0]].append((parts[1:], file))
            else:
                order.append(parts[0])
                directories[parts[0]] = [(parts[1:], file)]
        members = (
            cls.from_paths(join_path(name, entry), directories[entry])
            if isinstance(entry, str)
            else entry
            for entry in order
        )
        return cls(name, tuple(members))

    def list_entries(self) -> Sequence[Source]:
        return self.members


def make_path_source(path: str | os.PathLike[str]) -> Source:
    """A file or a directory."""
    location = Path(path)
    source_type = DiskDirectory if location.is_dir() else DiskFile
    return source_type(str(location), location.absolute())


def join_uploads(files: Sequence[Source]) -> Source:
    """Files that came together, such as loose frames. A single one is that file."""
    if len(files) == 1:
        return files[0]
    named = [replace(file, name=normalize_path(file.name)) for file in files]
    return Listing.from_paths("", [(file.name.split("/"), file) for file in named])
