"""A table of results, written as text, CSV or LaTeX. Whatever a name holds, it stays text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Number(NamedTuple):
    """A number and how to show it. CSV gets the number itself."""

    value: float
    style: str = ".3f"

    def __str__(self) -> str:
        return format(self.value, self.style) if math.isfinite(self.value) else "n/a"


Cell = str | int | Number

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"δ": r"$\delta$", "ε": r"$\varepsilon$", "μ": r"$\mu$", "±": r"$\pm$", "−": "$-$", "≥": r"$\geq$"},
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned to the right."""
        return [any(not isinstance(row[i], str) for row in self.rows) for i in range(len(self.columns))]

    def text(self) -> str:
        lines = [[_one_line(cell) for cell in row] for row in (self.columns, *self.rows)]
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
        output = io.StringIO()
        csv.writer(output, lineterminator="\n").writerows(
            map(_csv_cell, row) for row in (self.columns, *self.rows)
        )
        return output.getvalue()

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.columns, *self.rows))
        alignment = "".join("r" if right else "l" for right in self.numeric)
        tabular = [
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            header,
            r"\hline",
            *rows,
            r"\hline",
            r"\end{tabular}",
        ]
        notes = [rf"\par\small {_latex(note)}" for note in self.notes]
        caption = rf"\caption{{{_latex(self.title)}}}"
        return "\n".join([r"\begin{table}", r"\centering", caption, *tabular, *notes, r"\end{table}", ""])


def _one_line(cell: Cell) -> str:
    return "".join(character if character.isprintable() else " " for character in str(cell))


def _csv_cell(cell: Cell) -> str | int | float:
    if isinstance(cell, Number):
        return float(f"{cell.value:.10g}") if math.isfinite(cell.value) else ""
    if isinstance(cell, str):
        # A spreadsheet would run text that starts like a formula.
        return re.sub(r"^(?=\s*[=+\-@])", "'", _one_line(cell))
    return cell


def _latex(cell: Cell) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(cell))
