"""What one forward pass of a backbone yields."""

from typing import NamedTuple


class Outputs[Value](NamedTuple):
    """Feature maps (positions, channels) at four depths, and the pooled output (channels,).

    The pooled output is a transformer's class token, and otherwise the mean of the last map.
    """

    early: Value
    middle: Value
    late: Value
    last: Value
    pooled: Value
