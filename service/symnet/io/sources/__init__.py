"""Where an input's bytes or numbers are: on disk, in an upload, or in memory."""

from symnet.io.sources.base import Array, DecodedSet, LazySource, Source, make_array_source
from symnet.io.sources.directories import Directory, Listing, join_uploads, make_path_source
from symnet.io.sources.files import (
    HEAD_BYTES,
    SPOOL_BYTES,
    Bytes,
    Cursor,
    File,
    Span,
    Stream,
    make_upload_source,
)

__all__ = [
    "HEAD_BYTES",
    "SPOOL_BYTES",
    "Array",
    "Bytes",
    "Cursor",
    "DecodedSet",
    "Directory",
    "File",
    "LazySource",
    "Listing",
    "Source",
    "Span",
    "Stream",
    "join_uploads",
    "make_array_source",
    "make_path_source",
    "make_upload_source",
]
