"""A summary for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType, group
from rich.table import Table as RichTable
from rich.text import Text

from skillsurface.ablation import tables
from skillsurface.ablation.summary import AblationSummary, Preview
from skillsurface.ablation.tables import Table
from skillsurface.library import one_line
from skillsurface.wording import counted

_MOST_TASK_ROWS = 8
_MOST_MISSES = 4


@group()
def preview_view(preview: Preview) -> Iterator[RenderableType]:
    yield Text(f"Dry run for {preview.model}: {preview.pending:,} of {preview.cells:,} cells to run", "bold")
    yield from map(Text, preview.notes)
    yield from _table_view(tables.estimate_table(preview))
    yield from (Text(f"{arm} would not run. {reason}", "yellow") for arm, reason in preview.unfit.items())
    if preview.cost is not None:
        cached, uncached = map(tables.dollars, (preview.cost, preview.cost_uncached))
        yield Text(f"\nEstimated cost: {cached}, or {uncached} if the provider caches nothing.")


def spending_line(preview: Preview) -> str:
    """Said before the first call. In a large library, the modes that inline it take nearly all."""
    total, dearest = sum(arm.input for arm in preview.arms), max(preview.arms, key=lambda arm: arm.input)
    price = "" if preview.cost is None else f" ({tables.dollars(preview.cost)})"
    return (
        f"To run: {counted(preview.pending, 'cell')} on {preview.model}, about {total:,} tokens in{price}. "
        f"The costliest arm is {dearest.arm}, at {dearest.input:,}. Ctrl-C keeps the finished cells."
    )


@group()
def summary_view(summary: AblationSummary) -> Iterator[RenderableType]:
    yield Text(summary.result, style="bold")
    yield Text(f"\n{one_line(tables.headline(summary))}")
    yield from map(Text, summary.notes)
    yield from _table_view(tables.accuracy_table(summary))
    yield from (Text(one_line(remark), style="yellow") for remark in tables.remarks(summary))
    yield from _table_view(tables.earlier_table(summary))
    yield from _table_view(tables.no_skill_table(summary))
    yield from _table_view(tables.token_table(summary))
    yield from _table_view(tables.latency_table(summary))
    yield from _table_view(tables.difference_table(summary, brief=True))
    yield from _table_view(tables.setback_table(summary), _MOST_TASK_ROWS)
    yield from _table_view(tables.miss_table(summary), _MOST_MISSES)
    if summary.cost is not None:
        yield Text(f"\nSpent in this folder: {tables.dollars(summary.cost)}")


def _table_view(table: Table, most: int | None = None) -> Iterator[RenderableType]:
    """Nothing for a table with no rows. Cells are never read as markup."""
    if not table.rows:
        return
    view = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(table.header):
        is_figure = column in table.figures
        words = heading.replace(" ", "\n") if is_figure else heading
        view.add_column(words, justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold")
    for row in table.rows[:most]:
        view.add_row(*(Text(one_line(cell)) for cell in row))
    yield Text(f"\n{table.title}", style="bold")
    yield view
    if most is not None and len(table.rows) > most:
        yield Text(f"and {len(table.rows) - most:,} more in the report", style="dim")
