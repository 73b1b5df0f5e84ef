"""The pages' templates, which share one look and one way to show a table."""

from typing import Any

from toolkit_eval.tables import Cell, Number, Table

WIDEST_LABELS, WIDEST_LABEL = 20, 12  # characters, of the columns that stay in view while a table scrolls


def render(template: str, **contents: Any) -> str:
    import jinja2

    loader, strictly = jinja2.PackageLoader(__package__), jinja2.StrictUndefined
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=strictly, trim_blocks=True, lstrip_blocks=True
    )
    pages.globals |= {"label_widths": _label_widths, "number_of": _number_of}
    return pages.get_template(template).render(**contents)


def _label_widths(table: Table) -> list[int]:
    """In characters, of the first columns. The widest gives way, and wraps."""
    columns = list(zip(table.columns, *table.shown, strict=True))[: table.labels]
    widths = [min(max(len(str(cell)) for cell in column) + 1, WIDEST_LABEL) for column in columns]
    while sum(widths) > WIDEST_LABELS:
        widths[widths.index(max(widths))] -= 1
    return widths


def _number_of(cell: Cell) -> float | None:
    return round(cell.value, 7) if isinstance(cell, Number) else cell if isinstance(cell, int) else None
