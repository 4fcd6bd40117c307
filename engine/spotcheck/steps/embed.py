"""The embedding of a table's texts, once for a run, before the models that need them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spotcheck.catalog.keys import embeds
from spotcheck.execution.session import Session
from spotcheck.fitting.cache import WorkerData
from spotcheck.fitting.jobs import Failure
from spotcheck.fitting.texts import EMBEDDINGS, EmbedJob, distinct_texts, share_embeddings
from spotcheck.runtime.text.embeddings import local_files, short_name
from spotcheck.store.arrays import read_array, write_array
from spotcheck.store.results import Entry
from spotcheck.store.table import read_dataset

TEXTS_IN_A_JOB = 250


def embed_texts(session: Session, entries: Sequence[Entry]) -> None:
    """Store the embeddings if any of these models needs them, or skip those models if they cannot be had."""
    waiting = [entry for entry in entries if entry.is_open and embeds(entry.recipe)]
    if not waiting or read_array(session.file, EMBEDDINGS) is not None:
        return
    plan, stage = session.plan, session.stage
    data = WorkerData.of(plan, session.archive.rows, read_dataset(session.file, WorkerData.columns(plan)))
    count = len(distinct_texts(data.inputs, plan.schema.inputs))
    jobs = [EmbedJob(start, start + TEXTS_IN_A_JOB) for start in range(1, count, TEXTS_IN_A_JOB)]
    # The empty text goes first and alone, so that only one worker downloads the model.
    session.stage = (
        f"{'loading' if local_files(plan.embeddings) else 'downloading'} {short_name(plan.embeddings)}"
    )
    parts = _run(session, [EmbedJob(0, 1)])
    if not isinstance(parts[0], Failure):
        session.stage = f"embedding {count - 1:,} texts"
        parts += _run(session, jobs)
    if failure := next((part for part in parts if isinstance(part, Failure)), None):
        session.archive.log(f"The texts could not be embedded: {failure.error or failure.reason}")
        for entry in waiting:
            session.archive.end(entry, "skipped", "embeddings", failure.reason)
    else:
        session.save(lambda: write_array(session.file, EMBEDDINGS, np.vstack(parts)))
        share_embeddings(session.file, plan, session.scratch)
    session.stage = stage


def _run(session: Session, jobs: list[EmbedJob]) -> list[Any]:
    results = dict(session.as_completed("embeddings", "part", jobs))
    return [results[position] for position in range(len(jobs))]
