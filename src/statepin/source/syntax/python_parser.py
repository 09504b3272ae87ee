"""Calls Python's own parser without its warnings, in a way that is safe from any thread."""

import ast
import re
import threading
import warnings
from typing import Literal, overload

_FILE_NAME = "<statepin>"
_FILTER = ("ignore", None, Warning, re.compile(_FILE_NAME), 0)
# Early releases of Python 3.11 and 3.12 raise SystemError if two threads build syntax trees at once.
_one_at_a_time = threading.RLock()


@overload
def parse_with_python(text: str, mode: Literal["exec"] = "exec") -> ast.Module: ...
@overload
def parse_with_python(text: str, mode: Literal["eval"]) -> ast.Expression: ...
def parse_with_python(text: str, mode: str = "exec") -> ast.AST:
    """Does what `ast.parse` does, but gives no warning about the code, such as for an invalid escape."""
    with _one_at_a_time:
        # `catch_warnings` would change every thread's filters. This one matches only our pseudo file name.
        if _FILTER not in warnings.filters[:1]:
            warnings.filterwarnings("ignore", module=_FILE_NAME)
        return ast.parse(text, _FILE_NAME, mode)
