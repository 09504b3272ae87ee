"""Finds the offsets of libcst nodes, by following the text as the nodes are met in order.

libcst's own position provider makes parsing about seven times slower, and recurses along chains.
"""


class Cursor:
    """A position in the text, which only moves forwards."""

    def __init__(self, text: str, at: int = 0) -> None:
        self.text = text
        self.at = at
        self._next_hash = -1
        """No comment starts between the cursor and here."""

    def take(self, token: str) -> int:
        """Move past the next such token, and give its start. Every string before it must have been taken."""
        found = self.text.find(token, self.at)
        if found > self._next_hash:
            found = self._outside_comments(token, found)
        if found < 0:
            return self.at
        self.at = found + len(token)
        return found

    def _outside_comments(self, token: str, found: int) -> int:
        text, at = self.text, self.at
        while 0 <= (comment := text.find("#", at)) < found:
            at = text.find("\n", comment) + 1 or len(text)
            if found < at:
                found = text.find(token, at)
        if found >= 0:
            self._next_hash = len(text) if comment < 0 else comment
        return found

    def take_word(self, word: str) -> int:
        """As `take`, but passing over keywords that hold the word."""
        text = self.text
        while True:
            before = self.at
            start = self.take(word)
            inside = (start > before and text[start - 1].isalpha()) or text[self.at : self.at + 1].isalpha()
            if not inside or self.at == before:
                return start
            while text[self.at : self.at + 1].isalpha():
                self.at += 1

    def close(self, bracket: str) -> int:
        """Move past a closing bracket, and give its end."""
        self.take(bracket)
        return self.at
