"""What an expression makes of a table's rows."""

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from spotcheck.data.dataset import Dataset
from spotcheck.data.values import as_text, stored_as
from spotcheck_tui.render.styles import GOOD, WARNING
from spotcheck_tui.render.table_rows import row_lines
from spotcheck_tui.render.text import clip, count, listed, number, plain

ROWS = 6


def column_preview(dataset: Dataset, name: str, width: int) -> RenderableType:
    """The first rows with different values, since six equal ones would show little."""
    item = next(item for item in dataset.derived if item.name == name)
    values = dataset.frame[name]
    facts = ["days" if item.gives == "days" else stored_as(values), f"{values.nunique():,} distinct"]
    facts += [f"{item.missing:,} missing"] * (item.missing > 0)
    if stored_as(values) == "number":
        facts.append(f"{number(values.min())} to {number(values.max())}")
    elif stored_as(values) == "text":
        facts.append(f"commonest: {listed(values.value_counts().index[:3])}")
    else:
        facts.append(" to ".join(map(str, as_text(values.agg(["min", "max"])))))
    shown = np.flatnonzero(~values.duplicated().to_numpy())[:ROWS]
    frame = dataset.frame[[name, *(source.name for source in item.sources)]].iloc[shown]
    lines = [Text(clip(" · ".join(facts), width), GOOD), Text(), *row_lines(frame, width, ROWS)[0]]
    return Group(*lines, *([Text(f"Some rows fail: {plain(item.error)}.", WARNING)] if item.error else []))


def condition_preview(dataset: Dataset, width: int) -> RenderableType:
    """The first few rows that it keeps, and that it leaves out."""
    assert dataset.where is not None and dataset.kept is not None
    kept, sources = dataset.kept, [source.name for source in dataset.where.sources]
    facts = f"Keeps {int(kept.sum()):,} of {count(len(kept), 'row')} ({kept.mean():.0%})."
    facts += f" {dataset.where.missing:,} have a missing value, and are left out." * (
        dataset.where.missing > 0
    )
    shown = np.sort([*np.flatnonzero(kept)[: ROWS // 2], *np.flatnonzero(~kept)[: ROWS // 2]])
    frame = dataset.frame[sources].iloc[shown]
    frame.insert(0, "", np.where(kept[shown], "kept", "left out"))
    return Group(Text(facts, GOOD), Text(), *row_lines(frame, width, ROWS)[0])
