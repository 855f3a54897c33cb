"""The sampling rate that a file states among its settings, apart from its table."""

import re
from collections.abc import Iterable

from symnet.io.raw.names import WORD_BOUNDARY

MAX_SETTING_LENGTH = 300
# A bare "rate" or "frequency" may be a pulse's or a stimulus's, and "1,000" is ambiguous.
TIMING_SETTING = re.compile(
    r"\b(?:(?P<rate>(?:sampl(?:e|ing)|frame) ?(?:rate|freq(?:uency)?)|srate|sfreq|fps)"
    r"|sampl(?:e|ing) ?(?:interval|period)|^interval)"
    r"[^\w.-]*(?P<prefix>[a-zµ]+)?[^\w.-]*(?P<number>\d{1,9}(?:\.\d+)?(?:e[-+]?\d\d?)?)"
    r"(?![.']?\d|[, ]\d{3}\b|,\d+ |/)[^\w\n]*(?P<suffix>[a-zµ]+)?"
)
HERTZ = {"": 1, "hz": 1, "sps": 1, "fps": 1, "khz": 1e3, "ksps": 1e3}
SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "µs": 1e-6}


def find_stated_rate(settings: Iterable[str]) -> float | None:
    """The rate in Hz from lines such as "Sample rate: 250 Hz", unless they disagree."""
    rates = set(filter(None, map(_parse_rate, settings)))
    return rates.pop() if len(rates) == 1 else None


def _parse_rate(setting: str) -> float | None:
    key, value = re.split(r"(?=[-.]?\d)|$", setting[:MAX_SETTING_LENGTH], maxsplit=1)
    match = TIMING_SETTING.search(WORD_BOUNDARY.sub(" ", key).lower() + value.lower())
    if not match or not (number := float(match["number"])):
        return None
    units, unit = HERTZ if match["rate"] else SECONDS, match["prefix"] or match["suffix"] or ""
    if unit not in units:
        return None
    return float(f"{(number * units[unit]) ** (1 if match['rate'] else -1):.5g}")
