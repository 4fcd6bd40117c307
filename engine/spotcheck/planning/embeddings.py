"""The choice of an embedding model for a run, and whether the time allows it."""

import os
from dataclasses import replace

from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.options import BEST, BUDGET_OF_BEST, Options
from spotcheck.planning.plan import Plan
from spotcheck.runtime.text import embeddings
from spotcheck.runtime.text.embeddings import DEFAULT_MODEL, FOLDER_VARIABLE, MAX_TOKENS
from spotcheck.tasks.registry import TASKS

NONE = "none"
SECONDS_PER_TEXT, SECONDS_PER_TOKEN, CHARACTERS_PER_TOKEN = 1e-4, 4.5e-5, 4  # on one core
MAX_SECONDS, SHARE_OF_BUDGET = 40, 0.5  # of one core, so that the choice is the same on every machine
MAX_CELLS = 100_000  # rows times columns of text; each cell adds hundreds of numbers to a model's input


def with_embeddings(plan: Plan, options: Options) -> Plan:
    """Return the plan with its embedding model, if it has texts and the extra `text` is installed."""
    texts = [item for item in plan.schema.inputs if item.has_words]
    named = options.embeddings
    if (named or os.environ.get(FOLDER_VARIABLE, "")).lower() == NONE:
        return plan
    model = _checked(named) if named else DEFAULT_MODEL
    if not (texts and embeddings.has_packages()):
        return plan
    tokens = [min(2 + item.length / CHARACTERS_PER_TOKEN, MAX_TOKENS) for item in texts]
    seconds = sum(
        item.levels * (SECONDS_PER_TEXT + SECONDS_PER_TOKEN * n)
        for item, n in zip(texts, tokens, strict=True)
    )
    budget = options.budget or (BUDGET_OF_BEST if BEST in options.preset else None)
    has_time = (
        seconds <= (SHARE_OF_BUDGET * budget if budget else MAX_SECONDS)
        and plan.rows * len(texts) <= MAX_CELLS
    )
    plan = replace(plan, embeddings=model, embeds_by_default=bool(named) or has_time)
    if plan.embeds_by_default or not (options.presets and TASKS[plan.task].can_stack):
        return plan
    finding = Finding(
        "no-embeddings",
        tuple(item.source for item in texts),
        "Sentence embeddings are left out, since there is much text",
        f"Embedding it would take about {seconds:,.0f} s of one core, and would slow the fits.",
        "The models read its words and character n-grams.",
        "--embeddings default tries them anyway, and --embeddings none ends this notice.",
    )
    return replace(plan, findings=(*plan.findings, finding))


def _checked(named: str) -> str:
    """Return a model's name or absolute folder, or raise if it certainly cannot be used."""
    if not embeddings.has_packages():
        raise SpotcheckError("--embeddings needs the extra `text`. Install spotcheck with it.")
    if named.lower() == "default":
        return DEFAULT_MODEL
    folder = os.path.abspath(os.path.expanduser(named))
    if not os.path.exists(folder) and named.count("/") == 1 and named[0].isalnum():
        return named
    if not embeddings.local_files(folder):
        raise SpotcheckError(
            f"--embeddings needs a name on Hugging Face, such as {embeddings.short_name(DEFAULT_MODEL)}, "
            f"or a folder with {embeddings.TOKENIZER} and model.onnx. {named!r} is neither."
        )
    return folder


def download_notice(plan: Plan) -> str:
    """Return a sentence on the download of the plan's embedding model, or "" if it is on this machine."""
    if embeddings.local_files(plan.embeddings):
        return ""
    name, size = embeddings.short_name(plan.embeddings), " (24 MB)" * (plan.embeddings == DEFAULT_MODEL)
    return f"It downloads the embedding model {name}{size} from Hugging Face, and sends no row."
