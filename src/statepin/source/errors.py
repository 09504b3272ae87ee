"""Why a file can't be checked."""


class SourceError(Exception):
    def __init__(self, message: str, line: int = 0, cell: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.cell = cell
