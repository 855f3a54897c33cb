"""A live stream of rows or frames, classified window by window. It knows no transport."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from symnet.data.contents import TimeSeries
from symnet.data.windowing import Annotation, WindowOptions
from symnet.errors import ConflictError, LimitError, Parameter, UnusableInputError
from symnet.inference.rows import MESSAGE_NAME, parse_rows_message
from symnet.inference.scoring import Interval, batch_windows, score_windows
from symnet.inference.sliding import SlidingWindow, Window
from symnet.inference.tracks import select_every_frame
from symnet.io import iter_frames
from symnet.io.interpret.columns import find_chosen_columns
from symnet.io.raw.names import match_names
from symnet.io.raw.table import RawTable
from symnet.io.sources import make_upload_source
from symnet.limits import ReadContext
from symnet.messages import format_count, format_list
from symnet.model import Model
from symnet.spd import Array

PARSE_MEMORY_FACTOR = 32
PUSH_ROWS = 4096
"""A large message is resampled and filtered in parts, as its windows are taken."""
MAX_WINDOW_FRAMES, MAX_WINDOW_VALUES = 256, 2**19
"""They bound a stream's buffer where its parameters make a window longer than the model's own."""


class ModelChangedError(ConflictError):
    """The model was replaced by one for which the buffered rows or frames are unsuitable."""

    code = "model_changed"


class Stream:
    """`accept` takes a message, and `classify_windows` then returns the windows that it completed.

    A message that is refused leaves the stream as it was.
    """

    def __init__(self, model: Model, options: WindowOptions, rate: float | None) -> None:
        self.model = model
        self._spec = spec = options.apply(model.input_spec)
        self._frame_specs = model.pipeline.encoder.frame_specs
        self._sliding = SlidingWindow(spec, rate or spec.rate, self._frame_specs)
        self._names: tuple[str, ...] | None = None
        self._row_count = 0
        self._batches: Iterator[list[Window]] = iter(())
        self._next_batch: list[Window] = []
        limit = MAX_WINDOW_FRAMES if spec.kind == "images" else MAX_WINDOW_VALUES // spec.width
        if self._sliding.length > (limit := max(limit, model.input_spec.length)):
            raise LimitError(
                t"A window has {self._sliding.length:,} rows or frames; the limit in a stream is "
                t"{limit:,}. Pass a shorter {Parameter('window')}."
            )

    @property
    def pending_count(self) -> int:
        """The number of windows that `classify_windows` returns next."""
        return len(self._next_batch)

    def update_model(self, model: Model) -> None:
        """Continue with another version of the model, if it reads its input in the same way."""
        if model is not self.model and (
            model.input_spec != self.model.input_spec
            or model.pipeline.encoder.frame_specs != self._frame_specs
        ):
            raise ModelChangedError(
                f"The model {model.name} was replaced by one with other input or windows. "
                "Open a new stream."
            )
        self.model = model

    def accept(self, message: str | bytes, read_context: ReadContext) -> None:
        """Nothing changes until the last call to `read_context` has returned."""
        if isinstance(message, bytes) != (self._spec.kind == "images"):
            raise UnusableInputError(
                "The model takes frames. Send each as a binary message of one encoded image."
                if isinstance(message, str)
                else 'The model takes rows. Send them as a text message {"rows": [[…], …]}.'
            )
        if isinstance(message, bytes):
            self._accept_frame(message, read_context)
        else:
            with read_context.reserve(PARSE_MEMORY_FACTOR * len(message)):
                table = parse_rows_message(message, self._names)
            self._accept_rows(table)
        self._next_batch = next(self._batches, [])

    def take_windows(self) -> list[Window]:
        """The next batch of completed windows. Call it while `pending_count` is not 0."""
        batch, self._next_batch = self._next_batch, next(self._batches, [])
        return batch

    def classify_windows(self) -> list[Interval]:
        batch = self.take_windows()
        return score_windows(self.model, batch).intervals if batch else []

    def _accept_frame(self, data: bytes, read_context: ReadContext) -> None:
        source, specs = (
            make_upload_source(MESSAGE_NAME, data),
            select_every_frame(self._frame_specs),
        )
        with closing(iter_frames(source, self._spec, specs, read_context)) as blocks:
            frames = next(blocks, None)
        if frames is None or frames.count != 1:
            raise UnusableInputError("The message is not one frame. Send one image in each.")
        if not self._row_count:
            self._sliding.cover_recording()
        self._row_count += 1
        self._batches = batch_windows(self._sliding.push(frames))

    def _accept_rows(self, table: RawTable) -> None:
        if self._row_count and table.names != self._names:
            raise UnusableInputError("`columns` cannot change after the first rows of a stream.")
        if len(table.values):
            values, events = self._select_columns(table)
            if events is None and not self._row_count:
                self._sliding.cover_recording()
            self._batches = batch_windows(self._iter_windows(values, events, self._row_count))
            self._row_count += len(values)
        self._names = table.names

    def _select_columns(self, table: RawTable) -> tuple[Array, Array | None]:
        """The channels, and the event codes if the model has epochs and their column is named."""
        spec, width = self._spec, table.values.shape[1]
        event_columns = []
        if spec.epoch_start is not None and spec.annotation_column:
            (event_columns,) = match_names(table.names or (), [spec.annotation_column])
        columns = find_chosen_columns(table, spec)
        columns = columns or [column for column in range(width) if column not in event_columns]
        if len(columns) != spec.width:
            names = f" ({format_list(spec.columns, 12)})" if spec.columns else ""
            raise UnusableInputError(
                f"A row has {format_count(len(columns), 'value')}, but the model takes "
                f"{spec.width}{names}. Send only those, or name the values in `columns`."
            )
        events = np.nan_to_num(table.values[:, event_columns[0]]) if event_columns else None
        return table.get_values(columns), events

    def _iter_windows(
        self, values: Array, events: Array | None, first_row: int
    ) -> Iterator[Window]:
        for start in range(0, len(values), PUSH_ROWS):
            part = slice(start, start + PUSH_ROWS)
            if events is not None:
                for row in (first_row + start + np.flatnonzero(events[part])).tolist():
                    self._sliding.cover_epoch(Annotation(row, row + 1, ""))
            yield from self._sliding.push(TimeSeries(values[part]))
