"""Valid files for each parser, and what must hold for any mutation of them."""

import gzip
import io
import json
import wave
import zipfile
from contextlib import suppress

import edfio
import h5py
import imagecodecs
import numpy as np
import pillow_heif
import polars as pl
from PIL import Image
from scipy.io import savemat

from symnet.data.contents import Frames, FrameSpec, InputSpec
from symnet.errors import SymNetError
from symnet.io import infer_input_spec, make_entries, read_set, split_sets
from symnet.io.datasets.labels import make_group_finder, read_labels
from symnet.io.interpret.arrays import load_source
from symnet.io.interpret.directories import get_format
from symnet.io.interpret.files import find_set
from symnet.limits import Limits, ReadContext
from tests.io import samples
from tests.io.samples import COVARIANCE, FRAMES, IMAGES, RECORDING, write_bytes

CONTEXT = ReadContext(Limits(frames=100, rows=10**5, frame_pixels=10**6, unpacked_bytes=10**7))
ALL_FRAMES, TWO_FRAMES = FrameSpec(8), FrameSpec(5, color=True, zoom=2, frame_count=2)
REQUESTS = (
    (IMAGES, [ALL_FRAMES]),
    (IMAGES, [TWO_FRAMES]),
    (InputSpec("tables", 4, tuple("abcd"), rate=10), []),
    (InputSpec("tables", 2, layout="channels-first"), []),
    (InputSpec("matrices", 2), []),
    (InputSpec("matrices", 4), []),
    (InputSpec("audio", 1, rate=4000), []),
)
FEW = FRAMES[:3, :16, :16]
DEEP = np.dstack(FEW) * np.uint16(4)
TIMED = np.c_[np.arange(20) / 10, RECORDING]
RECORDS = [dict(zip("tabcd", row, strict=True)) for row in TIMED[:6].tolist()]
VARIABLES = {"run": {"C": COVARIANCE, "unit": "V"}, "cells": np.array([[1], [1, 2]], object)}


def encode_hdf5_mat():
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as root:
        root.create_dataset("X", data=RECORDING.T, compression="gzip")
    return b"MATLAB 7.3 MAT-file".ljust(512) + stream.getvalue()[512:]


def write_wav(stream):
    with wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((np.tile(RECORDING, 5) * 3000).astype("<i2").tobytes())


def write_edf(stream):
    signals = [edfio.EdfSignal(x, 10, label=n) for x, n in zip(RECORDING.T, "abcd", strict=True)]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(0.5, 1, "walk")]).write(stream)


SEEDS = {
    "archive": [
        samples.encode_zip(samples.encode_pngs(FEW)),
        samples.encode_zip(samples.encode_pngs(FEW, "a/"), zipfile.ZIP_LZMA),
        samples.encode_tar(samples.encode_pngs(FEW))[:4096],
        gzip.compress(samples.encode_npy(FEW), mtime=0),
    ],
    "image": [
        samples.encode_image(FEW[0], mode="RGBA"),
        *(samples.encode_image(FEW[0], name, "RGB") for name in ("JPEG", "BMP", "PPM")),
        *(samples.encode_animation(FEW, name) for name in ("GIF", "WEBP", "PNG")),
        b"P2\n# plain\n2 2\n1023\n1 200\n300 900\n",
    ],
    "deep-image": [
        write_bytes(pillow_heif.from_pillow(Image.fromarray(FEW[0])).save),
        imagecodecs.avif_encode(DEEP, bitspersample=10, speed=10),
        imagecodecs.jpeg2k_encode(DEEP, bitspersample=10),
    ],
    "tiff": [
        samples.encode_animation(FEW, "TIFF"),
        samples.encode_tiff(np.stack([FEW] * 2, 1), imagej=True, metadata={"axes": "TCYX"}),
        samples.encode_tiff(
            FEW, ome=True, compression="zlib", metadata={"axes": "TYX", "UUID": ""}
        ),
    ],
    "video": [
        samples.encode_video(FEW),
        samples.encode_video(FEW, "avi", "mpeg4"),
        samples.encode_video(FEW, "webm", "libvpx"),
        samples.encode_video(FEW, "mpegts"),
    ],
    "npy": [
        samples.encode_npy(FEW),
        samples.encode_npy(RECORDING),
        write_bytes(np.savez, a=COVARIANCE),
    ],
    "matlab": [
        samples.encode_mat(**VARIABLES),
        samples.encode_mat(True, **VARIABLES),
        write_bytes(savemat, {"X": RECORDING, "y": ["ab", "cd"]}, format="4"),
        encode_hdf5_mat(),
    ],
    "text": [
        samples.format_table(RECORDING[:5], header="a,b,c,d").encode(),
        samples.format_table(TIMED, ";", "Run 4\nrate;10\n\ntime;a;b;c;d\ns;V;V;V;V").encode(),
        samples.format_table(COVARIANCE.round(3), "\t").encode(),
        b'set,label,group\n"s 1",a,1\ns2,b,2\n',
    ],
    "json": [
        json.dumps({"matrix": COVARIANCE.round(3).tolist()}).encode(),
        json.dumps({"payload": {"values": RECORDS}}).encode(),
        "\n".join(map(json.dumps, RECORDS)).encode(),
    ],
    "workbook": [samples.encode_workbook(COVARIANCE.tolist())],
    "parquet": [write_bytes(pl.DataFrame(RECORDS).write_parquet, compression="uncompressed")],
    "audio": [write_bytes(write_wav)],
    "edf": [write_bytes(write_edf)],
}


def assert_valid_outcome(data):
    """Every use of an input ends in a valid result or in a `SymNetError`."""
    source = samples.make_source(data)
    with suppress(SymNetError):
        read_labels(source, 2)
        make_group_finder(source, 2)(0, "a", "s2")
    if get_format(source).name == "workbook":  # Each parse starts a process.
        try:
            source = load_source(find_set(source, CONTEXT)[0], CONTEXT)
        except SymNetError:
            return
    with suppress(SymNetError):
        infer_input_spec(make_entries([source, source], "ab"), read_context=CONTEXT)
    for input_spec, frame_specs in REQUESTS:
        with suppress(SymNetError):
            for part in split_sets(source, input_spec, None, CONTEXT)[:2]:
                content = read_set(part, input_spec, frame_specs, None, CONTEXT)
                if isinstance(content, Frames):
                    ((spec, view),) = content.views.items()
                    count = content.count if spec is ALL_FRAMES else 4 * min(2, content.count)
                    assert view.shape[:3] == (count, spec.side, spec.side)
                    assert np.isfinite(view).all()
                else:
                    assert content.values.shape[1] == input_spec.width
                    assert np.isfinite(content.values).all()
