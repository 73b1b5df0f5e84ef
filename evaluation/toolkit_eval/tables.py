"""A table of results, written as text, CSV or LaTeX. Whatever a name holds, it stays text."""

import csv
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from toolkit_eval import latex
from toolkit_gym import store


class Number(NamedTuple):
    """A number and how to show it. CSV gets the number itself.

    A bound or a margin has a `rounding` that errs on the safe side: `math.ceil` or `math.floor`.
    """

    value: float
    style: str = ".3f"
    rounding: Callable[[Fraction], int] | None = None

    @property
    def places(self) -> int | None:
        """The decimal places of a style that fixes them."""
        fixed = re.fullmatch(r"\D*\.(\d+)([f%])", self.style)
        return int(fixed[1]) + 2 * (fixed[2] == "%") if fixed else None

    def finer(self, more: int) -> "Number":
        return self._replace(
            style=re.sub(r"\d+(?=f$)", lambda places: str(int(places[0]) + more), self.style)
        )

    def __str__(self) -> str:
        if not math.isfinite(self.value):
            return "n/a"
        if self.rounding is None or self.places is None:
            return format(self.value, self.style)
        return format(
            self.rounding(Fraction(repr(float(self.value))) * 10**self.places) / 10**self.places, self.style
        )


def more_places(sizes: Iterable[float]) -> int:
    """The decimal places to add so that numbers which are all small keep their digits."""
    largest = max((abs(size) for size in sizes if math.isfinite(size)), default=0)
    return min(max(-1 - math.floor(math.log10(largest)), 0), 15) if largest else 0


class Interval(NamedTuple):
    """A number and its margin. In CSV they take a column each."""

    value: Number
    margin: Number

    def finer(self, more: int) -> "Interval":
        return Interval(self.value.finer(more), self.margin.finer(more))

    def __str__(self) -> str:
        return f"{self.value} ± {self.margin}"


Cell = str | int | Number | Interval

MOST_LABELS = 3
# A spreadsheet would run text that starts like a formula, and take 2-3 for a date.
_MISREAD = re.compile(r"\s*([=+\-@]|\d+([-/:]\d+){1,2}\s*$)")


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def shown(self) -> list[list[Cell]]:
        """The rows, with more decimal places if all their numbers are small."""
        cells = (cell.value if isinstance(cell, Interval) else cell for row in self.rows for cell in row)
        more = more_places(
            cell.value for cell in cells if isinstance(cell, Number) and cell.style.endswith("f")
        )
        return [
            [cell.finer(more) if more and isinstance(cell, Number | Interval) else cell for cell in row]
            for row in self.rows
        ]

    @property
    def labels(self) -> int:
        """How many of the first columns it takes to say which row is which."""
        least = 2 if self.columns[0] == "rank" else 1
        counts = range(least, min(MOST_LABELS, len(self.columns) - 1) + 1)
        return next(
            (n for n in counts if len({tuple(row[:n]) for row in self.rows}) == len(self.rows)), least
        )

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned to the right."""
        return [any(not isinstance(row[i], str) for row in self.rows) for i in range(len(self.columns))]

    def text(self) -> str:
        lines = [[_one_line(cell) for cell in row] for row in (self.columns, *self.shown)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        layout = "  ".join(
            f"{{:{'>' if right else '<'}{w}}}" for right, w in zip(self.numeric, widths, strict=True)
        )
        body = [layout.format(*line).rstrip() for line in lines]
        notes = ["", *map(_one_line, self.notes)] if self.notes else []
        return "\n".join([_one_line(self.title), "", *body, *notes])

    __str__ = __repr__ = text

    def csv(self) -> str:
        columns: list[Sequence[Cell]] = []
        for head, *cells in zip(self.columns, *self.rows, strict=True):
            if any(isinstance(cell, Interval) for cell in cells):
                values, margins = zip(
                    *(x if isinstance(x, Interval) else (x, "") for x in cells), strict=True
                )
                columns += [[head, *values], [f"± {head}", *margins]]
            else:
                columns.append([head, *cells])
        output = io.StringIO()
        csv.writer(output, lineterminator="\n").writerows(
            map(_csv_cell, row) for row in zip(*columns, strict=True)
        )
        return output.getvalue()

    def latex(self) -> str:
        rows = [
            [_one_line(cell) if isinstance(cell, str) else str(cell).replace("-", "−") for cell in row]
            for row in (self.columns, *self.shown)
        ]
        return latex.table(
            _one_line(self.title), rows, self.numeric, self.labels, list(map(_one_line, self.notes))
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """As LaTeX if the name ends in .tex, and otherwise as CSV."""
        is_latex = Path(path).suffix.lower() == ".tex"
        # The byte-order mark makes spreadsheets read the file as UTF-8.
        store.write(Path(path), self.latex() if is_latex else self.csv().encode("utf-8-sig"), sync=False)


def _one_line(cell: Cell) -> str:
    return "".join(character if character.isprintable() else " " for character in str(cell))


def _csv_cell(cell: Cell) -> str | int | float:
    if isinstance(cell, Number):
        return float(f"{cell.value:.10g}") if math.isfinite(cell.value) else ""
    if isinstance(cell, int):
        return cell
    return "'" * bool(_MISREAD.match(line := _one_line(cell))) + line


def margin(half_width: float, style: str = ".4f") -> Number:
    """A ±, which reads 0 only if it is."""
    return Number(half_width, style, math.ceil)


def bounds(lower: float, upper: float, places: int = 4) -> tuple[Number, Number]:
    """The ends of a bracket, rounded outward."""
    style = f".{places + more_places([lower, upper])}f"
    return Number(lower, style, math.floor), Number(upper, style, math.ceil)
