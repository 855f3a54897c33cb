"""Thumbnails of an input for the web page, since a browser cannot decode most of the formats."""

import base64
import io

import numpy as np
from PIL import Image

from symnet.data.contents import Content, Frames, FrameSpec, Matrix
from symnet.spd import Array

FRAME_SPEC = FrameSpec(64, color=True, frame_count=24)
HEAT_MAP_SIZE = 400
SPECTRUM_SIZE = 256
COLORS = np.array([(33, 102, 172), (247, 247, 247), (178, 24, 43)])
"""For the lowest value, zero, and the highest."""


def make_preview(content: Content) -> dict[str, object]:
    """What the input is, its shape, and its frames or a heat map of it, as data URLs."""
    if isinstance(content, Frames):
        frames = content.views[FRAME_SPEC]
        return {
            "kind": "frames",
            "shape": [content.count],
            "pictures": list(map(_encode_data_url, frames)),
        }
    values = content.values
    symmetric = values.shape == values.T.shape and np.allclose(values, values.T, 1e-3, atol=0)
    if isinstance(content, Matrix) or symmetric:
        return {"kind": "matrix", "shape": values.shape, "pictures": [_draw_heat_map(values)]}
    channels = (values - values.mean(axis=0)).T
    if len(channels) == 1 and len(values) >= 8 * SPECTRUM_SIZE:
        channels = _compute_spectrogram(channels[0])
    return {"kind": "table", "shape": values.shape, "pictures": [_draw_heat_map(channels)]}


def _compute_spectrogram(samples: Array) -> Array:
    """Log magnitudes about their mean (frequencies, frames), the highest frequency first."""
    frames = samples[: len(samples) // SPECTRUM_SIZE * SPECTRUM_SIZE].reshape(-1, SPECTRUM_SIZE)
    spectra = np.abs(np.fft.rfft(_sample_evenly(frames) * np.hanning(SPECTRUM_SIZE)))
    levels: Array = np.log(spectra + 1e-4 * spectra.max() + 1e-300).T[::-1]
    return levels - float(levels.mean())


def _sample_evenly(items: Array) -> Array:
    indices = np.linspace(0, len(items) - 1, min(len(items), HEAT_MAP_SIZE)).round().astype(int)
    return np.take(items, indices, axis=0)


def _draw_heat_map(values: Array) -> str:
    cells = _sample_evenly(_sample_evenly(values).T).T
    scaled = np.nan_to_num(cells / (np.quantile(np.abs(cells), 0.99) or 1))
    return _encode_data_url(
        np.stack([np.interp(scaled, (-1, 0, 1), color) for color in COLORS.T], axis=-1)
    )


def _encode_data_url(pixels: Array) -> str:
    png = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
