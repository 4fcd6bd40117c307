from docs.generate.catalog import PAGE, render


def test_the_tables_in_the_manual_are_current():
    page = PAGE.read_text(encoding="utf-8")
    assert "| `knn` |" in render(page)
    assert page == render(page), "Run `python docs/generate/catalog.py`."
