"""Ways to rewrite a program that change its text and keep its meaning.

A rewriter takes a `Program` and a random generator, and returns a new `Program`.
"""

import ast
import io
import re
import tokenize
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import PurePosixPath

HOSTILE_TEXT = [
    'was: RushOrder.schema_version = "v1"',
    'TODO: support "remove"',
    "StateGraph(State) or GraphBuilder(State), from langgraph or openarmature",
    "global x; nonlocal y",
    'Command(goto="end", update={"key": 1}), Send( and interrupt(',
    "pickle, Serializer, serde= and checkpointer=None",
    "state_schema = Other",
    "total += 1; kept = items[-limit:]; merged |= other; del state[key]",
    "setattr( getattr( globals() **kwargs yield lambda return import *",
    "RemoveMessage Overwrite model_config ClassVar Annotated[",
    "it's an \"unclosed quote",
    "([{ never closed",
    "never opened }])",
    '"""',
    "'''",
    "def f(): class C: @tool \\",
    "naïve → 状態",
]
HOSTILE_USES = ['was: {}.schema_version = "v1"', "global {}", "{0}.append( {0}.update( {0}[key] = {0} += "]
LOCAL_NAMES = ["limit", "graph", "max_items", "builder", "messages", "keep", "state", "window"]
FILE_NAMES = ["test_x", "ab_test", "test_graph", "x_test", "test_state", "tests", "use", "z"]
UNRELATED_FOLDER = "unrelated"

# Frameworks fill these parameters by name.
_INJECTED = {"config", "runtime", "store", "writer", "previous", "error"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DOCUMENTED = (ast.Module, ast.ClassDef, *_FUNCTIONS)


@dataclass(frozen=True)
class Program:
    files: dict[str, str]
    renamed: frozenset[tuple[str, str]] = frozenset()
    """The old and the new name of each local and module that was renamed."""
    moved: dict[str, str] = field(default_factory=dict)
    """The new path of each file that was renamed, by its old path."""

    @property
    def sources(self):
        """The program's own Python files, without installed packages."""
        return {
            path: text
            for path, text in self.files.items()
            if path.endswith(".py") and not path.startswith((".", f"{UNRELATED_FOLDER}/"))
        }

    def with_each_source(self, rewrite):
        rewritten = {path: rewrite(text) for path, text in self.sources.items()}
        return replace(self, files=self.files | rewritten)


def tokens_of(text):
    """The tokens, with each f-string as one token, as in Python 3.11."""
    tokens, opened = [], []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        kind = tokenize.tok_name[token.type]
        if kind == "FSTRING_START":
            opened.append(token)
        elif kind == "FSTRING_END":
            first = opened.pop()
            if not opened:
                tokens.append(first._replace(type=tokenize.STRING, end=token.end))
        elif not opened:
            tokens.append(token)
    return tokens


def span_of(node, lines):
    """A node's start and end as tokens have them, with columns in characters rather than bytes."""
    ends = [(node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)]
    return tuple((line, len(lines[line - 1].encode()[:offset].decode())) for line, offset in ends)


def tree_without_docstrings(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


def _edited(text, edits):
    """Applies edits, each a start, an end and the text to put between them."""
    starts = [0, 0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    parts, done = [], 0
    for (line, column), (end_line, end_column), new in sorted(edits):
        parts += [text[done : starts[line] + column], new]
        done = starts[end_line] + end_column
    return "".join([*parts, text[done:]])


def _insertion(position, text):
    return position, position, text


@lru_cache(maxsize=16)
def _all_nodes(text):
    return list(ast.walk(ast.parse(text)))


def _nodes(program, kinds):
    return [node for text in program.sources.values() for node in _all_nodes(text) if isinstance(node, kinds)]


def _variables(program):
    return sorted({node.id for node in _nodes(program, ast.Name) if isinstance(node.ctx, ast.Store)})


def _remarks(program):
    """Text that looks like code that matters: the fixed pieces, and some in the program's own words."""
    names = _variables(program) + [node.name for node in _nodes(program, ast.ClassDef)]
    own_lines = [line.strip() for text in program.sources.values() for line in text.splitlines()]
    own = [use.format(name) for use in HOSTILE_USES for name in names] + [line for line in own_lines if line]
    return HOSTILE_TEXT * (len(own) // len(HOSTILE_TEXT) + 1) + own


def _at_line_ends(program, addition):
    def rewrite(text):
        ends = [token.start for token in tokens_of(text) if token.type in (tokenize.NEWLINE, tokenize.NL)]
        return _edited(text, [_insertion(end, addition()) for end in ends])

    return program.with_each_source(rewrite)


def trailing_comments(program, random):
    remarks = _remarks(program)
    return _at_line_ends(program, lambda: f"  # {' '.join(random.choices(remarks, k=3))}")


def comment_lines(program, random):
    remarks = _remarks(program)
    return _at_line_ends(program, lambda: f"\n{' ' * random.choice([0, 2, 4, 8])}# {random.choice(remarks)}")


def docstrings(program, random):
    remarks = _remarks(program)

    def docstring(indentation):
        # Lines at the margin look like the end of the definition to anything that only scans the text.
        body = "\n".join(random.choice(["", indentation]) + remark for remark in random.choices(remarks, k=6))
        escaped = body.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
        return f'"""{escaped}\n{indentation}"""'

    def rewrite(text):
        lines, edits = text.split("\n"), []
        for node in _all_nodes(text):
            if not isinstance(node, _DOCUMENTED) or not node.body:
                continue
            first = node.body[0]
            start, end = span_of(first, lines)
            indentation = lines[start[0] - 1][: start[1]]
            if indentation.strip():
                continue  # The body shares a line with its header.
            if ast.get_docstring(node) is not None:
                edits.append((start, end, docstring(indentation)))
            else:
                line = min(each.lineno for each in [first, *getattr(first, "decorator_list", [])])
                edits.append(_insertion((line, 0), f"{indentation}{docstring(indentation)}\n"))
        return _edited(text, edits)

    return program.with_each_source(rewrite)


def short_locals(program, random):
    return _rename_locals(program, random, list("abcdefghijkmnpqrstuvwxyz"))


def suggestive_locals(program, random):
    return _rename_locals(program, random, LOCAL_NAMES)


def _rename_locals(program, random, new_names):
    passed_by_name = {
        *_INJECTED,
        *(node.arg for node in _nodes(program, ast.keyword)),
        *(node.value for node in _nodes(program, ast.Constant)),
    }
    renamed = set(program.renamed)

    def rewrite(text):
        lines, edits = text.split("\n"), {}
        for outermost in _outermost_scopes(ast.parse(text)):
            taken = _identifiers(outermost)
            free = [name for name in new_names if name not in taken]
            random.shuffle(free)
            for old, uses in _locals(outermost, passed_by_name):
                starts = [span_of(use, lines)[0] for use in uses]
                if free and not any(start in edits for start in starts):
                    new = free.pop()
                    # The name may itself have come from an earlier renaming.
                    renamed.update([(old, new), *((first, new) for first, last in renamed if last == old)])
                    edits |= {start: (start, (start[0], start[1] + len(old)), new) for start in starts}
        return _edited(text, edits.values())

    rewritten = program.with_each_source(rewrite)
    return replace(rewritten, renamed=frozenset(renamed))


def _outermost_scopes(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*_FUNCTIONS, ast.Lambda, *_COMPREHENSIONS)):
            yield child
        else:
            yield from _outermost_scopes(child)


def _identifiers(scope):
    return {_name_of(node) for node in ast.walk(scope)} | _names_that_must_stay(scope)


def _name_of(node):
    if isinstance(node, ast.Name):
        return node.id
    return node.arg if isinstance(node, ast.arg) else None


def _names_that_must_stay(scope):
    """The names that something other than an assignment or a parameter binds, and class attributes."""
    names = set()
    for node in ast.walk(scope):
        if isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.ClassDef):
            names.update([node.name, *_assigned(node.body)])
        else:
            names.update(getattr(node, attribute, None) for attribute in ("name", "rest"))
    return names


def _assigned(nodes):
    """The names that some code assigns in its own scope."""
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, (*_FUNCTIONS, ast.Lambda, ast.ClassDef, *_COMPREHENSIONS)):
            yield from _assigned(ast.iter_child_nodes(node))


def _locals(outermost, passed_by_name):
    """Each name that can be renamed in a scope or in those inside it, with every node that spells it."""
    staying = _names_that_must_stay(outermost)
    for node in ast.walk(outermost):
        if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
            staying |= _parameters_that_must_stay(node, passed_by_name)
    for scope in ast.walk(outermost):
        if isinstance(scope, (*_FUNCTIONS, ast.Lambda)):
            body = [scope.body] if isinstance(scope, ast.Lambda) else scope.body
            parameters = _parameters(scope)
            names = {*map(_name_of, parameters), *_assigned(body)}
            inside = [*parameters, *(node for statement in body for node in ast.walk(statement))]
        elif isinstance(scope, _COMPREHENSIONS):
            names = set(_assigned(each.target for each in scope.generators))
            # The first iterable is evaluated outside the comprehension.
            outside = set(ast.walk(scope.generators[0].iter))
            inside = [node for node in ast.walk(scope) if node not in outside]
        else:
            continue
        for name in sorted(names - staying):
            yield name, [node for node in inside if _name_of(node) == name]


def _parameters(function):
    return [node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]


def _parameters_that_must_stay(function, passed_by_name):
    names = set(map(_name_of, _parameters(function)))
    # A tool's arguments and a test's fixtures are matched by name.
    if isinstance(function, _FUNCTIONS) and (function.decorator_list or function.name.startswith("test_")):
        return names
    return names & passed_by_name | set(map(_name_of, function.args.kwonlyargs))


def renamed_files(program, random):
    # Python, pytest or a manifest knows these by name. `import a.b` would need every use rewritten.
    staying = {"__init__", "__main__", "conftest"}
    staying.update(*(node.name.split(".") for node in _nodes(program, ast.alias) if "." in node.name))
    staying.update(
        *(re.findall(r"(\w+)\.py", text) for path, text in program.files.items() if ".json" in path)
    )
    paths = [PurePosixPath(path) for path in program.sources]
    stems = sorted({path.stem for path in paths if not path.stem.startswith("test_")} - staying)
    new_stems = dict(zip(stems, random.sample(FILE_NAMES, len(FILE_NAMES)), strict=False))
    moved = {str(path): str(path.with_stem(new_stems[path.stem])) for path in paths if path.stem in new_stems}
    modules = {PurePosixPath(path).with_suffix("").parts for path in moved}

    def rewrite(path, text):
        lines, edits = text.split("\n"), []
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                before = ast.unparse(node)
                _follow_modules(node, PurePosixPath(path).parts, modules, new_stems)
                if ast.unparse(node) != before:
                    edits.append((*span_of(node, lines), ast.unparse(node)))
        return _edited(text, edits)

    files = program.files | {path: rewrite(path, text) for path, text in program.sources.items()}
    files = {moved.get(path, path): text for path, text in files.items()}
    return Program(files, program.renamed | set(new_stems.items()), moved)


def _follow_modules(statement, importer, modules, new_stems):
    package = ()
    if isinstance(statement, ast.ImportFrom):
        written = statement.module.split(".") if statement.module else []
        package = (*(importer[: -statement.level] if statement.level else ()), *written)
        if package in modules:
            statement.module = ".".join([*written[:-1], new_stems[written[-1]]])
    for alias in statement.names:
        if (*package, alias.name) in modules:
            alias.name, alias.asname = new_stems[alias.name], alias.asname or alias.name


def unparsed(program, random):
    return program.with_each_source(lambda text: f"{ast.unparse(ast.parse(text))}\n")


def blank_lines(program, random):
    # Long files may be read in another way than short ones.
    padding = "\n" * random.choice([1, 1, 1, 1_000])
    spaced = _at_line_ends(program, lambda: "\n" * random.randint(0, 2))
    return spaced.with_each_source(lambda text: padding + text)


def spaces(program, random):
    def rewrite(text):
        edits = []
        for token in tokens_of(text):
            if token.type == tokenize.OP and token.line[: token.start[1]].strip():
                edits.append((token.start, token.end, f" {token.string} "))
        return _edited(text, edits)

    return program.with_each_source(rewrite)


def parentheses(program, random):
    def rewrite(text):
        lines, edits = text.split("\n"), []
        for node in _expressions(tree_without_docstrings(text)):
            if random.random() < 0.5:
                start, end = span_of(node, lines)
                edits += [_insertion(start, "("), _insertion(end, ")")]
        return _edited(text, edits)

    return program.with_each_source(rewrite)


def _expressions(node):
    """The expressions that may stand in parentheses."""
    if isinstance(node, ast.JoinedStr | ast.pattern):
        return
    for child in ast.iter_child_nodes(node):
        # Python refuses `(self).total: int`.
        if not (isinstance(node, ast.AnnAssign) and child is node.target):
            yield from _expressions(child)
    if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        parts = [node, *getattr(node, "elts", [])]
        if not any(isinstance(part, ast.Starred | ast.Slice) for part in parts):
            yield node


def line_breaks(program, random):
    def rewrite(text):
        depth, edits = 0, []
        for token in tokens_of(text):
            if depth and random.random() < 0.3:
                edits.append(_insertion(token.start, "\n" + " " * random.choice([0, 4, 12])))
            if token.type == tokenize.OP:
                depth += (token.string in "([{") - (token.string in ")]}")
        return _edited(text, edits)

    return program.with_each_source(rewrite)


def indentation(program, random):
    unit = random.choice(["\t", " ", "  ", " " * 8])

    def rewrite(text):
        depth, starts_line, edits = 0, True, []
        for token in tokens_of(text):
            if token.type in (tokenize.INDENT, tokenize.DEDENT):
                depth += 1 if token.type == tokenize.INDENT else -1
            elif token.type == tokenize.NEWLINE:
                starts_line = True
            elif starts_line and token.type not in (tokenize.NL, tokenize.COMMENT):
                edits.append(((token.start[0], 0), token.start, unit * depth))
                starts_line = False
        return _edited(text, edits)

    return program.with_each_source(rewrite)


def quotes(program, random):
    def rewrite(text):
        edits = []
        for token in tokens_of(text):
            if token.type == tokenize.STRING and re.fullmatch(r"""(["'])[^"'\\]+\1""", token.string):
                others = [quote for quote in ("'", '"', "'''", '"""') if quote != token.string[0]]
                prefix, quote = random.choice(["", "", "r"]), random.choice(others)
                edits.append((token.start, token.end, f"{prefix}{quote}{token.string[1:-1]}{quote}"))
        return _edited(text, edits)

    return program.with_each_source(rewrite)


def unrelated_files(program, random):
    """Adds files that nothing imports and that import nothing, but that reuse the program's names."""
    variables = [*_variables(program), "items"]
    functions = [*(node.name for node in _nodes(program, _FUNCTIONS)), "build"]
    classes = [*(node.name for node in _nodes(program, ast.ClassDef)), "Order"]
    texts = [
        *(f"def {name}(:\n" for name in random.choices(functions, k=3)),
        *(f"{name} = []\n\ndef add(x):\n    global {name}\n    {name}.append(x)\n" for name in variables),
        *(f"def {name}(state):\n    return {{'other': 1}}\n\n{name}(None)\n" for name in functions),
        *(f"class {name}:\n    pass\n\n{name}.schema_version = 'v9'\n" for name in classes),
    ]
    texts += [f"NUMBER = {number}\n" for number in range(len(texts), 210)]
    added = {f"{UNRELATED_FOLDER}/module_{number}.py": text for number, text in enumerate(texts)}
    return replace(program, files=program.files | added)


# In an order in which none undoes the work of another.
REWRITERS = [
    renamed_files,
    short_locals,
    suggestive_locals,
    unparsed,
    docstrings,
    quotes,
    parentheses,
    spaces,
    line_breaks,
    indentation,
    trailing_comments,
    comment_lines,
    blank_lines,
    unrelated_files,
]
