"""Brings the generated parts of the manual up to date: python -m docs.generate"""

from docs.generate.pages import stale_pages

for path, text in stale_pages().items():
    path.write_text(text, encoding="utf-8")
