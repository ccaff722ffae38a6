from typing import Any

class Curve:
    """One column of a Track. See src/meter/curve.h."""

    first: float
    last: float
    low: float
    mean: float
    high: float

    def points(self, most: int, /) -> list[tuple[float, float, float, float]]:
        """Thins the curve for good. Each point's seconds, low, mean and high."""

    def judge(self, limit: int | None, /) -> tuple[str, float, int, int | None]:
        """For a size: the shape, rate, level and seconds left of src/meter/trend.h."""

class Track:
    """The rows of one run, in constant memory. See src/log/stint.h."""

    start_time: float
    seconds: float

    def add(self, row: dict[str, Any], /) -> bool:
        """False: the row belongs to another run."""

    def curves(self) -> dict[str, Curve]:
        """By column, for each that has held a number."""

    def is_jumbled(self) -> bool: ...
