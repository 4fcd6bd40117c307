import numpy as np
import pytest

from tests.support.plans import found, never_straddles, planned, studied
from tests.support.tables import noise, shuffled
from tests.support.texts import named_people, reviews, surnames


def test_a_name_whose_title_predicts_the_target_is_read_as_text():
    audit = studied(named_people())
    assert [(item.name, item.kind) for item in audit.schema.inputs] == [("name", "text"), ("age", "number")]
    assert found(audit)["read-as-text"].columns == ("name",) and "identifier" not in found(audit)


def test_a_name_may_be_the_only_feature():
    assert planned(named_people().drop(columns="age"))[0].schema.features == ("name",)


@pytest.mark.parametrize("seed", range(8))
def test_a_name_that_says_nothing_stays_an_identifier(seed):
    assert found(studied(named_people(seed=seed, has_signal=False)))["identifier"].columns == ("name",)


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("pattern", ["K{:05}", "row {}", "2024-{:04}-x"])
def test_a_counter_in_a_file_that_was_sorted_by_class_stays_out(pattern, is_shuffled):
    table = noise(400).sort_values("y").assign(tag=[pattern.format(n) for n in range(400)])
    assert "tag" not in studied(shuffled(table) if is_shuffled else table).schema.features


def test_a_sorted_code_of_letters_and_a_column_named_like_a_key_stay_out():
    codes = [a + b + c for a in "abcdefgh" for b in "abcdefg" for c in "abcdefg"]
    table = noise(len(codes)).sort_values("y")
    table = table.assign(y=table.y ^ (np.arange(len(codes)) % 7 == 0))
    assert "tag" not in studied(table.assign(tag=codes)).schema.features
    assert "order_id" not in studied(shuffled(table.assign(order_id=codes))).schema.features


@pytest.mark.parametrize("pattern", ["{:04x}", "INV-{0:03}-{1}"])
def test_a_counter_in_other_digits_stays_out_of_a_shuffled_file(pattern):
    table = noise(600).assign(y=np.random.default_rng(0).random(600) < np.linspace(0.1, 0.9, 600))
    table["tag"] = [pattern.format(*(divmod(n, 100) if "INV" in pattern else [n])) for n in range(600)]
    assert "tag" not in studied(shuffled(table)).schema.features


def test_a_code_is_read_for_a_number_that_many_share_but_not_for_a_subjects():
    random = np.random.default_rng(0)
    for parts, is_read in ((6, True), (200, False)):
        part = np.arange(600) % parts
        table = noise(600, classes=0).assign(y=lambda t: t.y + 2 * random.normal(size=parts)[part])  # noqa: B023
        table["scan"] = [f"s_{a}_{b}" for a, b in zip(part, random.integers(10**6, size=600), strict=True)]
        assert ("scan" in studied(shuffled(table)).schema.features) == is_read


def test_a_category_that_spells_out_the_class_is_a_suspected_leak():
    table = noise(600)
    table["file"] = [
        f"{y} take {name}"
        for y, name in zip(table.y, surnames(100, np.random.default_rng(0)) * 6, strict=True)
    ]
    assert found(studied(table))["suspect-leak"].columns == ("file",)


def test_a_file_name_that_spells_out_the_class_stays_out_with_that_reason():
    table = noise(300)
    table["file"] = [f"{('cat', 'dog')[y]}_{row}.jpg" for row, y in enumerate(table.y)]
    audit = studied(table)
    assert "file" not in audit.schema.features and "spells out the target" in found(audit)["identifier"].seen


@pytest.mark.parametrize(
    "options",
    [{"drop": ("name",)}, {"features": ("age",)}, {"kind": ("name=identifier",)}, {"task": "clustering"}],
)
def test_the_users_choice_keeps_a_name_out(options):
    assert studied(named_people(), **options).schema.features == ("age",)


def test_a_name_that_the_target_is_derived_from_stays_out():
    table = named_people().assign(other=0.5).drop(columns="y")
    audit = studied(table, derive=("y=(contains(name, 'Mrs') OR age > 60)",), keep=("age",))
    assert "name" not in audit.schema.features


def test_a_category_of_many_levels_is_read_as_text_too_only_if_its_words_carry_over():
    random = np.random.default_rng(0)
    ranks, posts = random.choice(["Senior", "Junior"], 100), surnames(100, random)
    level = random.integers(100, size=1500)
    table = noise(1500, classes=0).assign(job=np.char.add(np.char.add(ranks, " "), posts)[level])
    for gain, has_words in ((2.0 * (ranks == "Senior"), True), (random.normal(size=100), False)):
        job = studied(table.assign(y=table.y + gain[level]), group="none").schema.inputs[-1]
        assert (job.kind, job.has_words) == ("category", has_words)


def test_the_words_of_a_guessed_group_are_read_unless_the_user_named_it():
    table = named_people(150).rename(columns={"name": "customer_name"})
    table = shuffled(table.loc[table.index.repeat(3)]).assign(age=np.random.default_rng(0).normal(size=450))
    plan, rows = planned(table)
    assert plan.schema.inputs[0].kind == "text" and never_straddles(table.customer_name, rows.splits)
    assert planned(table, group="customer_name")[0].schema.features == ("age",)


def test_copies_of_a_text_share_a_fold_even_if_it_is_the_only_feature():
    table = reviews(300).drop(columns="size").sample(400, replace=True, random_state=0)
    plan, rows = planned(table)
    assert "copied-rows" in found(plan) and never_straddles(table.review, rows.splits)
