"""The page reader, `statepin explain`, and the manual that is made from the pages."""

import pytest

from statepin.cli import main
from statepin.rules import pages
from statepin.rules.catalogue import FAMILIES, RULES
from tests.rules.pages import MarkedFinding, PageError, parse_page, read_page
from tests.rules.support import source_for
from tests.support import REPOSITORY
from tools.rule_docs import manual, write_manual

PAGE = """\
# some-rule

A summary.

## What happens

Loss.

## How to fix it

```python
## not a heading
```

## When it stays quiet

Never.

## Examples

### A title

```python bad openarmature statepin_runtime
from openarmature.graph import State
name = "openarmature"  # finding: in part
other = 1  # finding (other-rule): too
# fails with: KeyError
```

```python good openarmature statepin_runtime
pass
```
"""


def test_markers_are_read_and_taken_out():
    (example,) = parse_page("some-rule", PAGE).examples
    assert example.bad.findings == (
        MarkedFinding("some-rule", 2, "in part"),
        MarkedFinding("other-rule", 3, "too"),
    )
    assert example.bad.failure == "KeyError"
    assert source_for(example.bad, "statepin_runtime") == (
        'from statepin_runtime.graph import State\nname = "openarmature"\nother = 1\n\n'
    )


def test_readers_get_plain_comments():
    text = parse_page("some-rule", PAGE).text
    assert "Reported (on `openarmature` and `statepin_runtime`):\n\n```python\nfrom" in text
    assert (
        "  # <- some-rule: in part\nother = 1  # <- other-rule: too\n# The run fails with: KeyError\n" in text
    )
    assert "Corrected:\n\n```python\npass\n```" in text


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("# some-rule", "# another", "must start with"),
        ("A summary.", "Two\nlines.", "summary of one line"),
        ("## How to fix it", "## Fixes", "text under each"),
        ("Never.", "", "text under each"),
        ("### A title", "A title", "no example"),
        ("python good", "python fine", "bad and good"),
        ("  # finding: in part", "", "# finding"),
        ("# fails with: KeyError", "", "# fails with"),
        ("pass", "pass  # finding: x", "no markers"),
        ("good openarmature ", "good ", "same frameworks"),
    ],
)
def test_a_page_out_of_form_is_refused(old, new, complaint):
    with pytest.raises(PageError, match=complaint):
        parse_page("some-rule", PAGE.replace(old, new))


@pytest.mark.parametrize("name", RULES)
def test_readers_get_the_summary_and_text_of_the_whole_parse(name):
    parsed = read_page(name)
    page = pages.read_page(name)
    assert (page.summary, page.text) == (parsed.summary, parsed.text)
    assert page.description.endswith((".", ":")) and not page.description.startswith(("#", "|"))


def test_the_manual_is_up_to_date():
    written = {page.name: page.read_text(encoding="utf-8") for page in (REPOSITORY / "docs/rules").iterdir()}
    made = manual()
    stale = sorted(name for name in {*written, *made} if written.get(name) != made.get(name))
    assert not stale, "run: make docs"


def test_writing_the_manual_removes_only_its_own_stale_pages(tmp_path):
    (tmp_path / "removed-rule.md").write_text(manual()["README.md"], encoding="utf-8")
    (tmp_path / "notes.md").write_text("Mine.")
    write_manual(tmp_path)
    assert {page.stem for page in tmp_path.iterdir()} == {*RULES, "README", "notes"}


def listed_rules(output):
    return [line.split()[0] for line in output.splitlines() if line.startswith("  ")]


def test_explain_lists_every_rule(capsys):
    assert main(["explain"]) == 0
    assert listed_rules(capsys.readouterr().out) == list(RULES)


def test_explain_lists_a_family(capsys):
    assert main(["explain", "version"]) == 0
    assert listed_rules(capsys.readouterr().out) == list(FAMILIES["version"])


@pytest.mark.parametrize("name", RULES)
def test_explain_prints_a_page_without_markers(name, capsys):
    assert main(["explain", name]) == 0
    output = capsys.readouterr().out
    assert output.startswith(f"# {name}\n\n{read_page(name).summary}\n")
    assert not any(marker in output for marker in ("# finding", "# fails with", "```python bad"))


def test_explain_suggests_the_nearest_rule(capsys):
    assert main(["explain", "subclass_instances"]) == 2
    assert 'did you mean "subclass-instance"?' in capsys.readouterr().err
