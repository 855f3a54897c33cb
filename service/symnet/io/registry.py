"""Every file format: how it is detected, and which reader parses it.

A reader is a function `(file, read_context) -> Source`, in a module that is imported when it is
first needed. It returns a directory, an `ImageSource`, a `RawTable`, an array, or a `LazySource`
of one of them. A new format is one such module and one line in `FORMATS`.
"""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, Literal

from symnet.errors import UnreadableInputError
from symnet.io.cancellation import CancellableFile
from symnet.io.sources import File, LazySource, Source
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name

type Category = Literal["image", "video", "audio", "archive", "table", "array", "unknown"]

ZIP_TAIL_BYTES = 2**18


@dataclass(frozen=True)
class Format:
    name: str
    category: Category
    signature: bytes
    """A regular expression for the first bytes. A zip's are followed by its list of members."""
    reader: str | None = None
    """The reader as "module:function". A leading dot stands for `symnet.io.readers`."""
    memory_factor: int = 0
    """Peak memory for each byte of a file. With 0, the reader may parse only the header."""
    confirm: str | None = None
    """A function `(file) -> bool`, named in the same way, where the signature is not enough."""
    block_reader: str | None = None
    """A function `(file, read_context, text_column)` for `LazySource.iter_blocks`."""

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        return re.compile(self.signature, re.DOTALL)

    def open(self, file: File, read_context: ReadContext) -> Source:
        """Read the header. Whatever takes memory is deferred."""
        if self.reader is None:
            raise UnreadableInputError(
                f"{format_name(file.name)} is {self.name if file.size else 'empty'}. Send images, "
                "a video, audio, a zip or tar archive, or numbers as CSV, JSON, .xlsx, .npy, "
                ".npz or .mat."
            )
        cancellable = CancellableFile(file.name, file, read_context)
        read: Callable[[], Source] = partial(
            _import_function(self.reader), cancellable, read_context
        )
        if not self.memory_factor:
            return read()
        ceiling = file.size + 2 * read_context.limits.unpacked_bytes
        memory = min(file.size * self.memory_factor, ceiling) + MIB
        blocks = None
        if self.block_reader:
            blocks = partial(_import_function(self.block_reader), cancellable, read_context)
        return LazySource(file.name, memory, read, self.category == "array", blocks)


def _make_unsupported(name: str, signature: bytes) -> Format:
    return Format(f"{name}, which is not supported", "unknown", signature)


ZIP = rb"PK(\x03\x04|\x05\x06|\x07\x08)"
TS_PACKET = rb"(....)?G[\x00-\x1f\x40-\x5f].{186}"
IMAGE, VIDEO, COMPRESSED = ".image:read_image", ".video:read_video", ".compressed:read_compressed"
WORKBOOK, TEXT = ".workbook:read_workbook", ".delimited:read_delimited"
AUDIO = ".audio:read_audio"
MATLAB = ".matlab:read_mat"

# The first match wins. A media format has the name of its FFmpeg demuxer, which is passed
# explicitly so that FFmpeg never picks one that follows a playlist.
FORMATS = [
    Format("png", "image", rb"\x89PNG", ".png:read_png"),
    Format("mjpeg", "video", rb"\xff\xd8\xff", VIDEO, confirm=".jpeg:is_motion_jpeg"),
    Format("jpeg", "image", rb"\xff\xd8\xff", ".jpeg:read_jpeg"),
    Format("tiff", "image", rb"II[*+]\0|MM\0[*+]", ".tiff:read_tiff"),
    Format("animation", "image", rb"GIF8[79]a|RIFF....WEBP", IMAGE),
    Format("workbook", "table", ZIP + rb".*xl/workbook\.", WORKBOOK, 20),
    Format("workbook", "table", ZIP + rb"(?=.*mimetype).*content\.xml", WORKBOOK, 20),
    Format("workbook", "table", rb"\xd0\xcf\x11\xe0", WORKBOOK, 10),
    Format("parquet", "table", rb"PAR1[\0-\x1f]", ".parquet:read_parquet"),
    _make_unsupported("a Numbers file", ZIP + rb".*Index/Document\.iwa"),
    _make_unsupported("an Office file", ZIP + rb".*(word/document|ppt/presentation)\.xml"),
    Format("zip", "archive", ZIP, ".zip:read_zip"),
    Format("tar", "archive", rb".{257}ustar[\0 ][0 ]", ".tar:read_tar"),
    Format("avif", "image", rb"....ftyp(m[is]f1.{4,24})?avi[fs]", ".heif:read_avif"),
    Format("heic", "image", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", ".heif:read_heic"),
    Format("jpeg2000", "image", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", ".jpeg2000:read_jpeg2000"),
    Format("netpbm", "image", rb"P[2356]\s", ".netpbm:read_netpbm", confirm=".netpbm:is_netpbm"),
    Format("pbm", "image", rb"P1\s+(#.*?\n)*+\d+ \d+\s[01\s]+$|P[4f]\n(#.*?\n)*+\d+ \d+\n", IMAGE),
    Format("text image", "image", rb"SIMPLE  =|/\* XPM|#define \w+_width", IMAGE),
    Format("gzip", "archive", rb"\x1f\x8b\x08", COMPRESSED),
    Format("bzip2", "archive", rb"BZh[1-9]1AY", COMPRESSED),
    Format("xz", "archive", rb"\xfd7zXZ\0", COMPRESSED),
    Format("zstd", "archive", rb"\x28\xb5\x2f\xfd", COMPRESSED),
    Format("edf", "table", rb"(0 {7}|\xffBIOSEMI).{176}[\d ]{8}.{44}[-\d ]{8}", ".edf:read_edf"),
    Format("npy", "array", rb"\x93NUMPY", ".npy:read_npy"),
    Format("matlab7.3", "array", rb"MATLAB 7\.3 MAT", MATLAB),
    Format("matlab", "array", rb"MATLAB \d\.\d MAT|.{124}(\0\x01IM|\x01\0MI)", MATLAB),
    Format("matlab4", "array", rb"[\0-4]\0{3}.{8}[\0\1]\0{3}[\2-@]\0{3}[A-Za-z]\w*\0", MATLAB),
    Format("matlab4", "array", rb"\0\0[\3\4].{9}\0{3}[\0\1]\0{3}[\2-@][A-Za-z]\w*\0", MATLAB),
    Format("mov", "video", rb"....ftyp|\0...(moov|mdat|wide|free|skip)", VIDEO),
    Format("matroska", "video", rb"\x1aE\xdf\xa3", VIDEO),
    Format("avi", "video", rb"RIFF....AVI ", VIDEO),
    Format("flv", "video", rb"FLV\x01", VIDEO),
    Format("asf", "video", rb"0&\xb2u\x8ef\xcf\x11", VIDEO),
    Format("ogg", "video", rb"OggS\0", VIDEO),
    Format("mpegts", "video", 2 * TS_PACKET + rb"(....)?G", VIDEO),
    Format("mpeg", "video", rb"\0\0\x01\xba", VIDEO),
    Format("mpegvideo", "video", rb"\0\0\x01\xb3", VIDEO),
    Format("mxf", "video", rb"\x06\x0e\x2b\x34", VIDEO),
    Format("ivf", "video", rb"DKIF\0", VIDEO),
    Format("hevc", "video", rb"\0?\0\0\x01[\x40\x46\x4e]\x01", VIDEO),
    Format("h264", "video", rb"\0?\0\0\x01[\x06\x09\x27\x47\x67]", VIDEO),
    Format("yuv4mpegpipe", "video", rb"YUV4MPEG2 ", VIDEO),
    Format("wav", "audio", rb"(RIF[FX]|RF64|BW64)....WAVE", AUDIO),
    Format("aiff", "audio", rb"FORM....AIF[FC]", AUDIO),
    Format("flac", "audio", rb"fLaC[\0\x80]", AUDIO),
    Format("mp3", "audio", rb"ID3[\x02-\x04]\0|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", AUDIO),
    Format("aac", "audio", rb"\xff[\xf0\xf1\xf8\xf9]", AUDIO),
    Format("json", "array", b"", ".jsons:read_json", 12, "symnet.io.raw.text:is_json"),
    Format("text", "table", b"", TEXT, 6, "symnet.io.raw.text:is_text", ".delimited:iter_tables"),
    _make_unsupported("a 7z archive", rb"7z\xbc\xaf"),
    _make_unsupported("a RAR archive", rb"Rar!\x1a"),
    _make_unsupported("a Feather file", rb"ARROW1"),
    _make_unsupported("an HDF5 file", rb"\x89HDF"),
    _make_unsupported("a pickle", rb"\x80[\x02-\x05]"),
    _make_unsupported("an R data file", rb"(RDX\d\n)?X\n\0"),
    _make_unsupported("a DICOM image", rb".{128}DICM"),
    _make_unsupported("a NIfTI image", rb".{344}n\+1\0"),
    Format("other image", "image", b"", IMAGE, confirm=".image:is_image"),
]
UNKNOWN = Format("damaged or in an unknown format", "unknown", b"")


def detect_format(file: File) -> Format:
    """A file's format, from its content."""
    head = file.read_head()
    if head.startswith(b"PK\x03\x04"):
        head = head[:4] + _read_central_directory(file)
    for candidate in FORMATS:
        if candidate.pattern.match(head) and (
            candidate.confirm is None or _import_function(candidate.confirm)(file)
        ):
            return candidate
    return UNKNOWN


def _read_central_directory(file: File) -> bytes:
    """The end of a zip's list of members, which tells a document from an archive."""
    tail = file.slice(max(0, file.size - ZIP_TAIL_BYTES), ZIP_TAIL_BYTES)
    end = tail.rfind(b"PK\x05\x06")
    return tail[max(0, end - int.from_bytes(tail[end + 12 : end + 16], "little")) : end]


@cache
def _import_function(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = pkgutil.resolve_name(re.sub(r"^\.", "symnet.io.readers.", name))
    return function
