"""What an expression makes of a table's rows."""

import numpy as np

from spotcheck.api.table import Dataset, as_text, stored_as
from spotcheck_tui.pages.rows import frame_table
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.styles import GOOD, WARNING
from spotcheck_tui.render.text import count, listed, number

ROWS = 6


def column_preview(dataset: Dataset, name: str) -> list[Block]:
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
    failures = [Words(f"Some rows fail: {item.error}.", WARNING)] if item.error else []
    return [Words(" · ".join(facts), GOOD), *failures, frame_table(frame)]


def condition_preview(dataset: Dataset, warnings: list[str]) -> list[Block]:
    """The first few rows that it keeps, and that it leaves out."""
    assert dataset.where is not None and dataset.kept is not None
    kept, missing = dataset.kept, dataset.where.missing
    facts = f"It keeps {int(kept.sum()):,} of {count(len(kept), 'row')} ({kept.mean():.0%})."
    facts += f" It leaves out {count(missing, 'row')} with a missing value." * (missing > 0)
    shown = np.sort([*np.flatnonzero(kept)[: ROWS // 2], *np.flatnonzero(~kept)[: ROWS // 2]])
    frame = dataset.frame[[source.name for source in dataset.where.sources]].iloc[shown]
    frame.insert(0, "", np.where(kept[shown], "kept", "left out"))
    return [Words(facts, GOOD), *(Words(warning, WARNING) for warning in warnings), frame_table(frame)]
