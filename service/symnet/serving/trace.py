"""What is recorded about one request, for its log line and for the metrics."""

from dataclasses import dataclass, field
from time import perf_counter


@dataclass(slots=True)
class Trace:
    fields: dict[str, object] = field(default_factory=dict)
    status: int = 0
    stages: dict[str, float] = field(default_factory=dict)
    _start_time: float = field(default_factory=perf_counter)
    _stage_start_time: float = field(default_factory=perf_counter)

    @property
    def elapsed_seconds(self) -> float:
        return perf_counter() - self._start_time

    def end_stage(self, stage: str) -> None:
        """Add the time since the previous stage ended to `stage`."""
        start_time, self._stage_start_time = self._stage_start_time, perf_counter()
        self.stages[stage] = self.stages.get(stage, 0) + self._stage_start_time - start_time

    def make_log_fields(self) -> dict[str, object]:
        fields = {**self.fields, "status": self.status, "ms": round(1000 * self.elapsed_seconds, 2)}
        for stage, seconds in self.stages.copy().items():
            fields[f"{stage}_ms"] = round(1000 * seconds, 2)
        return fields
