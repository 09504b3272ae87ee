"""A mistyped command line gets the words that were probably meant."""

import pytest


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (".", 'did you mean "check ."?'),
        ("verify runs.db", 'did you mean "store verify"?'),
        ("check --json", 'did you mean "--output-format json"?'),
        ("store report runs.db --json", 'did you mean "--output-format json"?'),
        ("store report runs.db --output-fromat json", 'did you mean "--output-format"?'),
        ("store verify runs.db --unfinished", 'did you mean "--unfinished-only"?'),
        ("store verify runs.db --zzz", "see `statepin store verify --help`"),
        ("lock --json", "see `statepin lock --help`"),
    ],
)
def test_the_advice(project, words, advice):
    assert advice in project.error(*words.split())
