"""What a task measures. A run stores its task's list, so that a report needs nothing of the task itself."""

from typing import Literal, NamedTuple


class Score(NamedTuple):
    """One of a task's scores. The first in a task's list chooses the weights and ranks the runs.

    Attributes:
        name: Its key in `metrics.json` and in the logs, after `val/` or `test/`.
        label: Its name in tables.
        mode: Whether lower or higher is better, as Lightning's callbacks say it. None if neither is.
        headline: Whether it is printed after each validation, and has a column in reports.
    """

    name: str
    label: str
    mode: Literal["min", "max"] | None = None
    headline: bool = False

    def badness(self, value: float) -> float:
        """The value, turned so that lower is better."""
        return -value if self.mode == "max" else value
