"""The ablations of a run's best model, which show what reading a column as text was worth."""

from dataclasses import replace

from spotcheck.catalog.recipe import BASELINE, Candidate
from spotcheck.execution.session import Session
from spotcheck.ranking.worth import ABLATIONS, Ablation, single_models
from spotcheck.serialization import dump
from spotcheck.store.results import Entry
from spotcheck.tasks.registry import TASKS

MAX_TEXTS_ALONE = 3  # each ablation costs as much as the model itself


def ablate_texts(session: Session) -> None:
    """Cross-validate the best single model again without each text, and without them all."""
    archive, inputs = session.archive, session.plan.schema.inputs
    texts = [item.source for item in inputs if item.has_words]
    if not (texts and TASKS[session.plan.task].predicts):
        return
    session.save()  # which updates the scores
    if not (best := next(iter(single_models(archive.entries.values(), archive.metric)), None)):
        return
    without: dict[tuple[str, ...], Entry] = {}
    alone = [(name,) for name in texts] if len(texts) <= MAX_TEXTS_ALONE else []
    for columns in dict.fromkeys([*alone, tuple(texts)]):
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
