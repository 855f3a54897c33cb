"""Arrays whose meaning is not known yet: stacks of three or more axes, and named variables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symnet.data.contents import Role, SkippedEntry
from symnet.io.raw.numbers import convert_to_numbers, get_shape
from symnet.io.raw.pixels import convert_pillow_image, is_pillow_image
from symnet.io.sources import Array, File, Source
from symnet.messages import translate_decode_errors


@dataclass(frozen=True, eq=False)
class FileArray:
    """An array in a file, which can be read one item of its first axis at a time."""

    file: File
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]
    offset: int

    def load(self) -> NDArray[Any]:
        with translate_decode_errors(self.file.name, "an array"):
            flat = np.frombuffer(self.file.read(), self.dtype, math.prod(self.shape), self.offset)
            return flat.reshape(self.shape, order="F" if self.is_fortran else "C")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        if self.is_fortran:
            yield from self.load()
            return
        file, item_size = self.file.materialize(), math.prod(self.shape[1:]) * self.dtype.itemsize
        for index in range(len(self)):
            data = file.slice(self.offset + index * item_size, item_size)
            with translate_decode_errors(file.name, "an array"):
                item = np.frombuffer(data, self.dtype).reshape(self.shape[1:])
            yield item


@dataclass(frozen=True, eq=False)
class Stack(Source):
    """Arrays of two or more axes each: one set's frames, or many recordings or matrices."""

    items: FileArray | NDArray[Any] | Sequence[Any] = field(repr=False)
    role: Role | None = None
    skipped: tuple[SkippedEntry, ...] = ()

    @property
    def item_shape(self) -> tuple[int, ...]:
        items = self.items
        return items.shape[1:] if isinstance(items, FileArray) else get_shape(items[0])

    def iter_arrays(self) -> Iterator[NDArray[Any]]:
        item: Any
        for item in self.items:
            if is_pillow_image(item):
                with translate_decode_errors(self.name, "an image"):
                    item = convert_pillow_image(item)
            yield convert_to_numbers(self.name, item)

    def split_items(self) -> list[Source]:
        """Each item as a set of its own."""
        items = enumerate(self.items, 1)
        return [Array(f"{self.name}[{number}]", item, self.role) for number, item in items]


@dataclass(frozen=True, eq=False)
class Variables(Source):
    """A file's arrays by name, and its cell arrays as lists."""

    values: Mapping[str, Any] = field(repr=False)
