"""The ablations of a run's best model, which show what each text and each related table was worth."""

from dataclasses import replace

from spotcheck.catalog.keys import is_given
from spotcheck.catalog.recipe import BASELINE, Candidate, Recipe
from spotcheck.execution.session import Session
from spotcheck.ranking.worth import ABLATIONS, Ablation, single_models
from spotcheck.serialization import dump
from spotcheck.tasks.registry import TASKS

MAX_TEXTS_ALONE = 3  # each ablation costs as much as the model itself


def ablate(session: Session) -> None:
    """Cross-validate the best single model again without each related table, each text, and all the texts."""
    archive, schema = session.archive, session.plan.schema
    texts = [item.source for item in schema.inputs if item.has_words and item.source not in schema.joined]
    if not ((texts or schema.joins) and TASKS[session.plan.task].predicts):
        return
    session.save()  # which updates the scores
    if not (best := next(iter(single_models(archive.entries.values(), archive.metric)), None)):
        return

    def add(kind: str, names: tuple[str, ...], recipe: Recipe) -> Ablation:
        if all(
            i.source in recipe.dropped or (i.kind == "text" and i.source in recipe.without_text)
            for i in schema.inputs
        ):
            return Ablation(names, best.name, BASELINE, kind)
        entry = archive.add(Candidate(f"{best.name}-without-{kind}", recipe), session.step, "probe")
        archive.reopen(entry, session.step)
        return Ablation(names, best.name, entry.name, kind)

    ablations = [
        add("join", (join.name,), replace(best.recipe, dropped=(*best.recipe.dropped, *columns)))
        for join in schema.joins
        if (columns := schema.features_from(join))
    ]
    if is_given(best.recipe):  # it reads a text in its own way, which cannot be switched off
        texts = []
    alone = [(name,) for name in texts] if len(texts) <= MAX_TEXTS_ALONE else []
    for columns in filter(None, dict.fromkeys([*alone, tuple(texts)])):
        ablations.append(add("text", columns, replace(best.recipe, without_text=columns)))
    stage, session.stage = (
        session.stage,
        f"measuring what the {'related rows add' if schema.joins else 'text adds'}",
    )
    entries = (archive.entries[name] for name in dict.fromkeys(each.without for each in ablations))
    session.cv.run(session.cv.work(entry for entry in entries if entry.is_open))
    session.save(lambda: session.file.set(ABLATIONS, dump(ablations)))
    session.stage = stage
