from statepin.wording import abridged, listed, with_article


def test_lists():
    assert [listed("abc"[:size]) for size in (1, 2, 3)] == ["a", "a and b", "a, b and c"]
    assert [abridged("abcd"[:size], 2) for size in (2, 4)] == ["a, b", "a, b and 2 more"]


def test_articles():
    phrases = ["an int", "an Order", "an Upload", "an UrgentOrder", "a URL", "a User", "a UUID", "a dict"]
    assert [with_article(phrase.split()[1]) for phrase in phrases] == phrases
