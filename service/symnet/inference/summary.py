"""What a timeline reports about the recording itself: its length, its trace, and the warnings."""

from collections import Counter

import numpy as np

from symnet.data.contents import Frames, InputSpec
from symnet.inference.envelope import Envelope, SignalTrace
from symnet.inference.scoring import ScoredWindows
from symnet.inference.tracks import Track
from symnet.io.interpret.recordings import Block
from symnet.messages import format_count, generalize_text


class RecordingSummary:
    def __init__(self, input_spec: InputSpec, name: str, has_trace: bool) -> None:
        self.row_count = 0
        self._spec, self._name = input_spec, name
        self._event_count: int | None = None
        self._warnings: dict[str, str] = {}
        is_traced = has_trace and input_spec.kind != "images"
        self._envelope = Envelope(input_spec.width) if is_traced else None

    def add_block(self, block: Block) -> Block:
        content = block.content
        for warning in content.warnings:  # Each block may have its own instance of one kind.
            self._warnings.setdefault(generalize_text(warning, self._name), warning)
        if block.events is not None:
            self._event_count = (self._event_count or 0) + len(block.events)
        if isinstance(content, Frames):
            self.row_count += content.count
            return block
        rows = content.row_indices
        rows = self.row_count + np.arange(len(content.values)) if rows is None else rows
        self.row_count = max(self.row_count, int(rows.max()) + 1)
        if self._envelope:
            self._envelope.add_rows(content.values, rows)
        return block

    def make_trace(self) -> SignalTrace | None:
        return self._envelope.make_trace(self._spec.columns) if self._envelope else None

    def list_warnings(self, track: Track, scored: ScoredWindows) -> list[str]:
        warnings = list(self._warnings.values())
        if track.ratio != 1:
            warnings.append(f"Resampled from {track.input_rate:g} Hz to {self._spec.rate:g} Hz.")
        if self._event_count == 0:
            warnings.append("The event column has no events. Remove it to get sliding windows.")
        elif self._event_count and (count := self._event_count - len(scored.intervals)):
            warnings.append(f"Left out {format_count(count, 'epoch')} beyond the recording's ends.")
        messages = list(filter(None, scored.messages))
        kinds = [generalize_text(message, self._name) for message in messages]
        examples = dict(zip(kinds, messages, strict=True))
        for kind, count in Counter(kinds).items():
            warnings.append(f"In {format_count(count, 'window')}: {examples[kind]}")
        return warnings
