"""The manual agrees with the code, and its links lead somewhere."""

import ast
import re

from docs.generate.pages import DOCS, stale_pages
from spotcheck.data.derive import apply_derivations
from spotcheck.data.read import read_table
from spotcheck.options import Options
from tests.support.paths import ROOT

MANUAL = sorted(DOCS.rglob("*.md"))
TEXTS = {page: page.read_text(encoding="utf-8") for page in (*ROOT.glob("*.md"), *MANUAL)}


def links(page):
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page])
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", TEXTS[page], re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_generated_parts_are_current():
    assert not list(stale_pages()), "Run `python -m docs.generate`."


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.name, target.name, anchor)
        for page in TEXTS
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {target for target, _ in links(ROOT / "README.md")}


def test_every_code_that_the_engine_raises_is_in_the_manual_and_no_other():
    raised = {
        node.args[0].value
        for path in (ROOT / "engine").rglob("*.py")
        if "Finding(" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding" and node.args
    }
    table = TEXTS[DOCS / "concepts" / "data-checks.md"].split("## Codes")[1].split("\n## ")[0]
    assert raised == set(re.findall(r"^\| `([a-z-]+)` \|", table, re.M))


def test_the_example_expressions_give_values():
    table = TEXTS[DOCS / "guides" / "columns.md"].split("| For | Examples on `sample:churn` |")[1]
    expressions = re.findall("`(.*?)`", table.split("\n\n")[0].replace(r"\|", "|"))
    options = Options("sample:churn", derive=tuple(f"new{at}={text}" for at, text in enumerate(expressions)))
    frame = apply_derivations(read_table(options), options).frame
    assert (frame.filter(like="new").nunique() > 1).tolist() == [True] * len(expressions)


def test_the_path_of_a_fold_names_ten_files_at_most_and_what_they_define():
    stops = re.findall(r"^\d+\. `(\w+)` in `([\w/.]+)`", TEXTS[DOCS / "architecture.md"], re.M)
    assert 0 < len(stops) <= 10
    for name, path in stops:
        assert re.search(rf"(def|class) {name}\b", (ROOT / "engine/spotcheck" / path).read_text()), name
