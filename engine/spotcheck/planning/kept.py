"""The checks see only the rows that --where keeps, but a run counts rows as the file does."""

from dataclasses import replace

import numpy as np

from spotcheck.data.dataset import Outline
from spotcheck.planning.structure import Structure
from spotcheck.planning.target import Target


def widened_target(target: Target, kept: np.ndarray, rows: int) -> Target:
    """A row that is left out has no target, which keeps it out of every fit and score."""
    values = np.full(
        (rows, *target.values.shape[1:]),
        np.nan if target.values.dtype.kind == "f" else -1,
        target.values.dtype,
    )
    values[kept] = target.values
    return replace(
        target, values=values, parts=tuple(widened_target(part, kept, rows) for part in target.parts)
    )


def widened_structure(structure: Structure, kept: np.ndarray, rows: int) -> Structure:
    def widened(codes: np.ndarray | None) -> np.ndarray | None:
        if codes is None:
            return None
        whole = np.full(rows, codes[0])  # as twins of one kept row, the others add no group and no time
        whole[kept] = codes
        return whole

    layout = replace(
        structure.layout, steps=widened(structure.layout.steps), kin=widened(structure.layout.kin)
    )
    return Structure(
        layout, kept[structure.rows], None if structure.locked is None else kept[structure.locked]
    )


def outline_of(structure: Structure) -> Outline:
    layout = structure.layout
    copies = None if layout.subject else layout.kin
    return Outline(layout.time, layout.subject, layout.grouped, structure.rows, structure.locked, copies)
