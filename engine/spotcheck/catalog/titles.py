"""Display names of models: a title, and a few words that distinguish models with the same title."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import AUTO_ROUNDS, GIVEN_FAMILY
from spotcheck.catalog.recipe import XGB, Recipe, has_meta_model
from spotcheck.catalog.views import EMBED, GENERATE, NGRAMS, NONE
from spotcheck.catalog.wrappers import SCALED, WRAPPERS
from spotcheck.runtime.words import counted

MIN_PHRASES = 2
ORIGIN, WRAPPED, VIEW = "(origin)", "(wrappers)", "(view)"  # no hyperparameter has such a name
# The hyperparameters that say most about a model come first.
PHRASES = {
    "base": "on {}",
    "objective": "{} loss",
    "n_clusters": "{} clusters",
    "n_components": "{} components",
    "n_neighbors": "k={}",
    "C": "C={}",
    "hidden_layer_sizes": "layers {}",
    "alpha": "alpha={}",
    "max_depth": "depth {}",
    "num_leaves": "{} leaves",
    "n_estimators": "{} trees",
    "max_iter": "{} iterations",
    "min_samples_leaf": "leaf size {}",
    "max_leaf_nodes": "{} leaves",
    "learning_rate": "rate {}",
    "min_cluster_size": "size {} or more",
}
SPECIAL_PHRASES = {
    ("max_depth", "None"): "any depth",
    ("n_components", "1"): "1 component",
    ("n_estimators", AUTO_ROUNDS): "early stopping",
    ("max_iter", AUTO_ROUNDS): "early stopping",
}
FAMILY_PHRASES = {("hgb", "max_iter"): "{} trees", ("gmm", "n_components"): "{} clusters"}
META_MODEL_PHRASES = {
    "greedy": "greedy weights",
    "vote": "equal weights",
    "linear": "linear weights",
    XGB: "XGBoost",
}
VIEW_PHRASES = {
    "none": "unscaled",
    "native": "native categories",
    "target": "target encoding",
    NGRAMS: "n-grams",
    "ngrams:bayes": "weighted n-grams",
}
STEP_PHRASES = {EMBED: "embeddings", GENERATE: "generated features"}  # these are always mentioned
ORIGINS = {"tuned": "tuned", "nested": "nested tuning"}


class Title(NamedTuple):
    """A model's title, and the description that distinguishes it from others with that title."""

    title: str
    description: str = ""

    @property
    def in_full(self) -> str:
        if not self.description:
            return self.title
        opening = f"{self.title[:-1]}, " if self.title.endswith(")") else f"{self.title} ("
        return f"{opening}{self.description})"


def title_of(recipe: Recipe) -> str:
    if recipe.members:
        kind = "Stack" if has_meta_model(recipe) else "Blend"
        return f"{kind} of {counted(len(recipe.members), 'model')}"
    return family_title(recipe.family)


def family_title(name: str) -> str:
    """Return a family's title, or its name if it comes from a plugin that is not loaded."""
    if name in FAMILIES:
        return FAMILIES[name].title
    return given[1].replace("_", " ") if (given := GIVEN_FAMILY.fullmatch(name)) else name


def titles_of(models: Iterable[tuple[str, Recipe, str]]) -> dict[str, Title]:
    """Return titles by name, given each model's name, recipe and origin. No two are the same in full."""
    by_title: dict[str, dict[str, tuple[Recipe, str]]] = defaultdict(dict)
    for name, recipe, origin in models:
        by_title[title_of(recipe)][name] = recipe, origin
    return {
        name: Title(title, description)
        for title, members in by_title.items()
        for name, description in _descriptions(members).items()
    }


def _descriptions(members: dict[str, tuple[Recipe, str]]) -> dict[str, str]:
    phrases = {name: _phrases(*member) for name, member in members.items()}
    order = [ORIGIN, WRAPPED, *STEP_PHRASES, *PHRASES, VIEW]
    keys = list(dict.fromkeys([*order, *(key for by_key in phrases.values() for key in by_key)]))
    varied = [key for key in keys if len({by_key.get(key) for by_key in phrases.values()}) > 1]
    needed = _distinguishing_keys(phrases, varied)
    described = {}
    for name, by_key in phrases.items():
        non_default = _non_default_keys(members[name][0])
        always = [key for key in (ORIGIN, WRAPPED, *STEP_PHRASES, "objective") if key in non_default]
        chosen = [key for key in dict.fromkeys([*always, *needed[name]]) if key in by_key]
        further = [key for key in (varied or [k for k in keys if k in non_default]) if key in by_key]
        chosen += [key for key in further if key not in chosen][: max(MIN_PHRASES - len(chosen), 0)]
        described[name] = ", ".join(by_key[key] for key in keys if key in chosen)
    counts = Counter(described.values())
    return {name: words if counts[words] == 1 else name for name, words in described.items()}


def _distinguishing_keys(phrases: dict[str, dict[str, str]], keys: list[str]) -> dict[str, list[str]]:
    """Return the keys that distinguish each model. A key splits the groups that earlier keys left whole."""
    needed: dict[str, list[str]] = {name: [] for name in phrases}
    groups = [list(phrases)]
    for key in keys:
        parts = []
        for group in groups:
            by_phrase = defaultdict(list)
            for name in group:
                by_phrase[phrases[name].get(key)].append(name)
            for name in group if len(by_phrase) > 1 else ():
                needed[name].append(key)
            parts += [part for part in by_phrase.values() if len(part) > 1]
        groups = parts
    return needed


def _phrases(recipe: Recipe, origin: str) -> dict[str, str]:
    if recipe.members:
        return {WRAPPED: META_MODEL_PHRASES.get(recipe.params.get("with", ""), "")}
    family = FAMILIES.get(recipe.family)
    values = family.settings(recipe.params) if family else recipe.params
    last = [key.rpartition("__")[2] for key in values]  # of a pipeline's parameters
    short = {key: name if last.count(name) == 1 else key for key, name in zip(values, last, strict=True)}
    phrases = {key: _phrase(recipe.family, short[key], value) for key, value in values.items()}
    # Regressors that need a scaled target get one by default.
    wrappers = [text for text in recipe.wrappers if not (text == SCALED and family and family.scaled_target)]
    phrases[WRAPPED] = ", ".join(map(_wrapper_phrase, wrappers))
    phrases |= {
        ORIGIN: ORIGINS.get(origin, ""),
        VIEW: _view_phrase(recipe.view),
    }
    phrases |= {step: phrase for step, phrase in STEP_PHRASES.items() if step in recipe.view.split("+")}
    return {key: phrase for key, phrase in phrases.items() if phrase}


def _view_phrase(view: str) -> str:
    view = "+".join(step for step in view.split("+") if step not in STEP_PHRASES) or NONE
    return VIEW_PHRASES.get(view, view)


def _non_default_keys(recipe: Recipe) -> set[str]:
    family = FAMILIES.get(recipe.family)
    defaults = family.settings({}) if family else {}
    keys = {key for key, value in recipe.params.items() if key not in defaults or defaults[key] != value}
    has_custom_view = family and recipe.view not in (family.auto_view(recipe.params), NGRAMS)
    return keys | {ORIGIN, WRAPPED, *STEP_PHRASES} | ({VIEW} if has_custom_view else set())


def _phrase(family: str, key: str, value: Any) -> str:
    text = _display_value(value)
    pattern = FAMILY_PHRASES.get((family, key)) or PHRASES.get(key)
    return SPECIAL_PHRASES.get((key, text)) or (pattern.format(text) if pattern else f"{key}={text}")


def _display_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "×".join(map(_display_value, value))
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def _wrapper_phrase(text: str) -> str:
    name, _, count = text.partition(":")
    return WRAPPERS[name].title + (f" ×{count}" if count else "")
