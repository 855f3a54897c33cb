"""File operations that leave the old or the new state, whenever the process is killed."""

import os
import stat
from collections.abc import Buffer, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from symnet.errors import StorageError
from symnet.limits import ReadContext

LOCK_POLL_SECONDS = 0.02


@contextmanager
def lock_file(path: Path, read_context: ReadContext) -> Iterator[None]:
    """Hold the writers' lock of a resolved `path`. `read_context` can end the wait."""
    from filelock import FileLock, Timeout  # Slow to import, and most commands only read.

    # Writable by all, because the service and the commands may run as different users.
    lock = FileLock(path.with_name(f".{path.name}.lock"), mode=0o666)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while not lock.is_locked:
            read_context.check()
            with suppress(Timeout):
                lock.acquire(LOCK_POLL_SECONDS, LOCK_POLL_SECONDS)
        yield
    except OSError as error:
        raise StorageError(
            f"{path.name} cannot be written: {error.strerror}. Its directory must be writable, "
            "and have space for another copy."
        ) from None
    finally:
        lock.release()


@contextmanager
def replace_file(path: Path, chunks: Iterable[Buffer], template: Path) -> Iterator[None]:
    """Write `chunks` beside `path`, run the block, then rename it. `template` gives the mode."""
    # One fixed name, so that the next writer removes what a killed one left.
    temporary = path.with_name(f".{path.name}.draft")
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as file:
            if template.exists():
                copy_permissions(template, temporary)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        yield
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync_directory(path.parent)


def keep_copy(path: Path, target: Path) -> None:
    """Give `path`, which is about to be replaced or removed, a second durable name."""
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(path)
    except OSError:  # FAT, and many network and container mounts, have no hard links.
        with replace_file(target, [path.read_bytes()], path):
            return
    sync_directory(target.parent)


def copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    # Anyone may keep a group that they are in. Only root may keep another's ownership.
    with suppress(PermissionError):
        os.chown(target, -1, status.st_gid)
        os.chown(target, status.st_uid, -1)
    target.chmod(stat.S_IMODE(status.st_mode))


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
