"""Tables that fit a default LaTeX article and need no package. Text wraps, and a large table is split."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

# In points, a little short of an article's page, for 8-point type.
PAGE_WIDTH, PAGE_HEIGHT, LINE, COLUMN_GAP, PART_GAP = 340, 500, 9.5, 7, 15
WRAP_AT = (150, 110, 80, 55)  # the widths to try for a column of text

_MATHS = {
    "±": "pm",
    "≤": "leq",
    "≥": "geq",
    "×": "times",
    "·": "cdot",
    "→": "to",
    "∞": "infty",
    "λ": "lambda",
}
_MATHS |= {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "…": "dots",
    "ß": "ss",
    "ø": "o",
}
_WORDS |= {"–": "textendash", "—": "textemdash"}
_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},
    **{character: f"$\\{command}$" for character, command in _MATHS.items()},
    **{character: f"\\{command}{{}}" for character, command in _WORDS.items()},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", '"': r'\texttt{"}'},
    **{"‘": "`{}", "’": "'{}", "“": "``{}", "”": "''{}"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030c\u0327", "`'^~=.\"rvc", strict=True)
)

Row = Sequence[str]


def table(title: str, rows: Sequence[Row], numeric: Sequence[bool], labels: int, notes: Sequence[str]) -> str:
    """The first row is the head. The first `labels` columns are repeated in every part of a split table."""
    named = re.sub(r"^(Table \w+)\. (.*)", r"\2 (\1 in the paper)", title)  # LaTeX numbers tables itself
    caption = rf"\caption{{{text(named)}}}"
    widths = _column_widths(list(zip(*rows, strict=True)), labels)
    room = PAGE_HEIGHT - LINE * sum(_lines(line, PAGE_WIDTH * 0.75) for line in (title, *notes))
    parts, left = [""], room
    for columns in _side_by_side(widths, labels):
        for some in _one_under_another(rows, columns, widths, room):
            height = PART_GAP + sum(_height(row, columns, widths) for row in (rows[0], *some))
            if parts[-1] and height > left:  # parts share a float while they fit on its page
                parts, left = [*parts, ""], room
            parts[-1] += "\\par\\bigskip\n" * bool(parts[-1]) + _tabular(
                [rows[0], *some], columns, widths, numeric
            )
            left -= height
    parts[-1] += "".join(rf"\par\smallskip{{\raggedright {text(note)}\par}}" + "\n" for note in notes)
    headings = [caption, *[r"{\normalsize Table~\thetable, continued\par}"] * (len(parts) - 1)]
    start = r"\begin{table}[htbp]" + "\n" + r"\centering\footnotesize\setlength{\tabcolsep}{3.5pt}"
    floats = [
        f"{start}\n{heading}\\smallskip\n{part}\\end{{table}}\n"
        for heading, part in zip(headings, parts, strict=True)
    ]
    # LaTeX holds only so many floats at once.
    return "\\clearpage\n".join("".join(floats[first : first + 10]) for first in range(0, len(floats), 10))


def text(words: str) -> str:
    """Whatever they hold, they stay text. A long word may break anywhere."""
    return " ".join(
        (r"\allowbreak{}" if _width(word) > WRAP_AT[-1] else "").join(map(_character, word))
        for word in unicodedata.normalize("NFC", words).split()
    )


def _character(character: str) -> str:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"  # pdflatex has no such letter


def _width(words: str) -> float:
    """Never under that of Computer Modern."""
    return sum(map(_character_width, unicodedata.normalize("NFC", words)))


def _character_width(character: str) -> float:
    if _character(character).startswith("(U+"):
        return 50
    if character in " .,:;!'()[]ilfjtr-":
        return 3.4
    if character.isascii() and (character.isdigit() or character.islower()) and character not in "mw":
        return 4.3 if character.isdigit() else 4.8
    return 10.5 if character == "…" else 8.8 if character in "MW—→∞" else 7.2


def _lines(words: str, width: float) -> int:
    count, left = 1, width
    for size in map(_width, words.split()):
        if size > left:
            count, left = count + max(math.ceil(size / (0.85 * width)), 1) - (left == width), width
        left -= min(size, width) + 3.4
    return count


def _column_widths(columns: Sequence[Row], labels: int) -> list[float]:
    """Heads wrap first, and then text, as far as that helps the table onto the page."""
    whole = [max(map(_width, column)) for column in columns]
    if _fits(whole):
        return whole
    heads = [min(max(map(_width, column[0].split()), default=0), WRAP_AT[-1]) for column in columns]
    least = [max([head, *map(_width, column[1:])]) for head, column in zip(heads, columns, strict=True)]
    for most in WRAP_AT:
        if _fits(widths := [min(width, most) for width in least]):
            wordiest = max(range(len(columns)), key=lambda place: sum(map(len, columns[place])))
            widths[wordiest] = min(least[wordiest], widths[wordiest] + _spare(widths))
            return widths
    return [min(width, 180 / labels if place < labels else WRAP_AT[1]) for place, width in enumerate(least)]


def _fits(widths: Sequence[float]) -> bool:
    return _spare(widths) > -0.01


def _spare(widths: Sequence[float]) -> float:
    return PAGE_WIDTH - sum(widths) - COLUMN_GAP * len(widths)


def _side_by_side(widths: Sequence[float], labels: int) -> Iterator[list[int]]:
    columns = list(range(labels))
    for column in range(labels, len(widths)):
        if len(columns) > labels and not _fits([widths[place] for place in (*columns, column)]):
            yield columns
            columns = list(range(labels))
        columns.append(column)
    yield columns


def _one_under_another(
    rows: Sequence[Row], columns: list[int], widths: Sequence[float], room: float
) -> Iterator[list[Row]]:
    whole = room - _height(rows[0], columns, widths)
    some, left = list[Row](), whole
    for row in rows[1:]:
        if some and _height(row, columns, widths) > left:
            yield some
            some, left = [], whole
        some.append(row)
        left -= _height(row, columns, widths)
    yield some


def _height(row: Row, columns: list[int], widths: Sequence[float]) -> float:
    return 1 + LINE * max(_lines(row[c], widths[c]) if _width(row[c]) > widths[c] else 1 for c in columns)


def _tabular(
    rows: Sequence[Row], columns: list[int], widths: Sequence[float], numeric: Sequence[bool]
) -> str:
    def cell(words: str, column: int, hung: str) -> str:
        if _width(words) <= widths[column]:
            return text(words).replace(r"\allowbreak{}", "")
        side = r"\raggedleft" if numeric[column] else r"\raggedright"
        return rf"\parbox[{hung}]{{{widths[column]:.1f}pt}}{{{side}\strut {text(words)}\strut}}"

    head, *body = (
        " & ".join(cell(row[column], column, "t" if number else "b") for column in columns) + r" \\"
        for number, row in enumerate(rows)
    )
    sides = "".join("r" if numeric[column] else "l" for column in columns)
    return "\n".join(
        [rf"\begin{{tabular}}{{{sides}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )
