"""The model file: safetensors, with a format number, a manifest and a content hash."""

import hashlib
import json
from collections.abc import Buffer
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from symnet.errors import ModelFileError, NewerFormatError
from symnet.model.model import Model
from symnet.model.storage.migrations import MIGRATIONS
from symnet.model.storage.schema import FORMAT, MANIFEST
from symnet.model.storage.serialization import Tensors, deserialize_model, serialize_model
from symnet.spd import Array

SUFFIX = ".symnet"


def load_model(path: Path, load_resources: bool = True) -> Model:
    """Open a model file, checking its hash. No code in it can run."""
    if not path.is_file():
        raise ModelFileError(
            f"There is no model file at {path}. Make one with `symnet train DATA -o {path}`."
        )
    try:
        model = _read_model(path)
    except NewerFormatError:
        raise
    except OSError as error:
        raise ModelFileError(f"{path} cannot be opened: {error}.") from None
    except (SafetensorError, ValueError, LookupError, TypeError) as error:
        raise ModelFileError(
            f"{path.name} is damaged, or is not a SymNet model. Restore it from a backup, or "
            "train again."
        ) from error
    if load_resources:
        model.load_resources()
    return model


def read_version(path: Path) -> str | None:
    """The version that the file's header states, unchecked. None if it has no readable header."""
    with (
        suppress(OSError, SafetensorError),
        safe_open(path, framework="numpy", backend="pread") as file,
    ):
        return (file.metadata() or {}).get("version")
    return None


def encode_model(model: Model) -> tuple[list[Buffer], str]:
    """The file's content in chunks, and its version."""
    tensors = Tensors({})
    record = MANIFEST.validate_python(serialize_model(model, tensors))
    manifest = MANIFEST.dump_json(record, by_alias=True).decode()
    MANIFEST.validate_json(manifest)  # JSON has no NaN, so a valid record may still not read back.
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.arrays.items()}
    version = compute_version(manifest, arrays)
    metadata = {"format": str(FORMAT), "version": version, "model": manifest}
    return _encode_safetensors(arrays, metadata), version


def compute_version(manifest: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(manifest.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()[:16]


def _encode_safetensors(arrays: dict[str, Array], metadata: dict[str, str]) -> list[Buffer]:
    """The header, then each array's own memory, the widest types first so that all are aligned.

    `safetensors.numpy.save` copies the arrays twice, which takes longer than writing them, and
    `save_file` leaves a file with a random name behind when it is killed.
    """
    ordered = dict(sorted(arrays.items(), key=lambda item: -item[1].itemsize))
    header: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name, array in ordered.items():
        dtype = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        offsets = end, (end := end + array.nbytes)
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return [len(text).to_bytes(8, "little"), text, *(array.data for array in ordered.values())]


def _read_model(path: Path) -> Model:
    # Read, not mapped: a file that is truncated meanwhile must not end the process.
    with safe_open(path, framework="numpy", backend="pread") as file:
        metadata = file.metadata() or {}
        if (file_format := int(metadata["format"])) > FORMAT:
            raise NewerFormatError(
                f"{path.name} is in format {file_format}, newer than the format {FORMAT} that "
                "this release reads. Upgrade SymNet."
            )
        arrays = file.get_tensors()
    if compute_version(metadata["model"], arrays) != metadata["version"]:
        raise ValueError("The content does not match its hash.")
    manifest = json.loads(metadata["model"])
    for step in range(file_format, FORMAT):
        manifest = MIGRATIONS[step](manifest, arrays)
    model = deserialize_model(MANIFEST.validate_python(manifest), Tensors(arrays))
    return replace(model, name=path.stem, version=metadata["version"])
