"""The error for a source file that can't be decoded or parsed."""


class SourceError(Exception):
    """Says why a file can't be checked. The line and the notebook's cell are 0 where there is none."""

    def __init__(self, message: str, line: int = 0, cell: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.cell = cell
