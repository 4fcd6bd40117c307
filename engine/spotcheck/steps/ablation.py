"""The ablations of a run's best model, which show what reading a column as text was worth."""

from dataclasses import replace

from spotcheck.catalog.recipe import BASELINE, Candidate
from spotcheck.execution.session import Session
from spotcheck.ranking.rank import sort_by_score
from spotcheck.ranking.worth import ABLATIONS, Ablation
from spotcheck.serialization import dump
from spotcheck.store.results import Entry
from spotcheck.tasks.registry import TASKS

MAX_ABLATIONS = 3  # each costs as much as the model itself


def ablate_texts(session: Session) -> None:
    """Cross-validate the best single model again without each text, or without them all if they are many."""
    archive, inputs = session.archive, session.plan.schema.inputs
    texts = [item.source for item in inputs if item.has_words]
    if not (texts and TASKS[session.plan.task].predicts):
        return
    session.save()  # which updates the scores
    single = (
        e for e in archive.entries.values() if e.place == "board" and not (e.is_baseline or e.recipe.members)
    )
    if not (
        best := next(iter(sort_by_score((e for e in single if not e.recipe.search), archive.metric)), None)
    ):
        return
    without: dict[tuple[str, ...], Entry] = {}
    for columns in [(name,) for name in texts] if len(texts) <= MAX_ABLATIONS else [tuple(texts)]:
        if all(item.kind == "text" and item.source in columns for item in inputs):
            without[columns] = archive.entries[BASELINE]
            continue
        candidate = Candidate(f"{best.name}-without-text", replace(best.recipe, without_text=columns))
        without[columns] = archive.add(candidate, session.step, "probe")
        archive.reopen(without[columns], session.step)
    stage, session.stage = session.stage, "measuring what the text adds"
    session.cv.run(session.cv.work(entry for entry in without.values() if entry.is_open))
    ablations = [Ablation(columns, best.name, entry.name) for columns, entry in without.items()]
    session.save(lambda: session.file.set(ABLATIONS, dump(ablations)))
    session.stage = stage
