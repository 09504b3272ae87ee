"""Makes the manual's rule pages from the pages beside the rules. `make docs` runs it."""

import argparse
from pathlib import Path

from statepin.rules.catalogue import FAMILIES, RULES
from statepin.rules.pages import family_summary, read_page, rule_summary

_NOTICE = "<!-- Made by `make docs`. Edit the page beside the rule. -->\n"
_INTRODUCTION = """\
# Rules

`statepin explain RULE` prints any of these pages. A rule's name, or its family's, goes in `select` and
`ignore`. The examples are the rules' tests: each reported program is run and must fail on the framework that
it names, and each corrected one must pass.
"""


def manual() -> dict[str, str]:
    """Returns the name and text of each page, and of their index."""
    index = [_INTRODUCTION]
    for family, names in FAMILIES.items():
        index.append(f"## {family}\n\n{family_summary(family)}\n\n| rule | reports |\n|---|---|")
        rows = [(f"[{name}]({name}.md)", rule_summary(name).replace("|", r"\|")) for name in names]
        index.append("".join(f"| {link} | {summary} |\n" for link, summary in rows))
    pages = {"README.md": "\n".join(index)} | {f"{name}.md": read_page(name).text for name in RULES}
    return {file: f"{_NOTICE}\n{text}" for file, text in pages.items()}


def write_manual(folder: Path) -> None:
    """Writes the pages into a folder, and deletes those of rules that are gone."""
    files = manual()
    folder.mkdir(parents=True, exist_ok=True)
    for page in folder.glob("*.md"):
        if page.name not in files and page.read_bytes().startswith(_NOTICE.encode()):
            page.unlink()
    for file, text in files.items():
        (folder / file).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the rule pages and their index.")
    parser.add_argument("folder", type=Path)
    write_manual(parser.parse_args().folder)
