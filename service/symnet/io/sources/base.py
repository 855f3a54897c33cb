"""The type of every input, and the inputs that are neither files nor directories."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from symnet.data.contents import Content, Role


@dataclass(frozen=True, eq=False)
class Source:
    """An input that has not been read yet. It can be pickled, and read any number of times."""

    name: str

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]


@dataclass(frozen=True, eq=False)
class Array(Source):
    """Numbers in memory, in whatever form the caller or a file gave them."""

    values: Any = field(repr=False)
    role: Role | None = None
    """What the file itself says that they are."""


@dataclass(frozen=True, eq=False)
class DecodedSet(Source):
    """A set that is already as its model needs it, such as a window of a recording."""

    content: Content = field(repr=False)


@dataclass(frozen=True, eq=False)
class LazySource(Source):
    """Content that is parsed only after `memory` bytes have been reserved for it."""

    memory: int
    load: Callable[[], Source]
    may_be_stack: bool = False
    """Whether it may hold several sets, rather than one table."""
    iter_blocks: Callable[[str | None], Iterator[Any]] | None = None
    """Gives a long table in blocks of rows. The column of this name is kept as text."""


def make_array_source(array_like: Any, name: str = "") -> Source:
    """Frames (n, h, w[, c]) or a list of them, a table or a data frame, or a matrix."""
    return Array(name, array_like)
