"""The `skipped` list of a set that was found in a directory."""

from collections.abc import Iterator, Sequence

from symnet.data.contents import SkippedEntry
from symnet.io.paths import IMAGE_NAME
from symnet.io.sources import Directory, Source
from symnet.messages import MAX_SKIPPED, format_count, format_name


def format_relative_name(root: Directory, source: Source) -> str:
    name = source.name.removeprefix(f"{root.name}/") if root.name else source.name
    return format_name(name) + ("/" if isinstance(source, Directory) else "")


def list_skipped(root: Directory, selected: Sequence[Source]) -> list[SkippedEntry]:
    """Everything under `root` but the selected files. A whole subdirectory is one entry."""
    skipped = list(_iter_skipped(root, root, selected))
    if len(skipped) > MAX_SKIPPED:
        skipped[MAX_SKIPPED:] = [SkippedEntry("…", f"{len(skipped) - MAX_SKIPPED:,} more")]
    return skipped


def _iter_skipped(
    root: Directory, directory: Directory, selected: Sequence[Source]
) -> Iterator[SkippedEntry]:
    selected_names = {source.name for source in selected}
    for entry in directory.list_entries():
        if not isinstance(entry, Directory):
            if entry.name not in selected_names:
                yield SkippedEntry(format_relative_name(root, entry), "not part of the set")
        elif selected[0].name.startswith(f"{entry.name}/"):
            yield from _iter_skipped(root, entry, selected)
        elif names := [file.name for file in entry.iter_files()]:
            noun = "image" if all(map(IMAGE_NAME.search, names)) else "file"
            reason = f"{format_count(len(names), noun)} in a subfolder"
            yield SkippedEntry(format_relative_name(root, entry), reason)
