"""Lowers libcst's expressions to the IR. Each method meets a node's parts in source order, for the cursor."""

import ast
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from statepin.source.syntax import ir
from statepin.source.syntax.cursor import Cursor
from statepin.source.syntax.python_parser import parse_with_python

_LONGEST_KEPT_STRING = 300
_KEYWORD_CONSTANTS = {"None": None, "True": True, "False": False}
_OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Modulo": "%", "BitOr": "|", "And": "and", "Or": "or",
    "Not": "not", "Minus": "negative", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
    "Equal": "==", "NotEqual": "!=", "LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">",
    "GreaterThanEqual": ">=",
}  # fmt: skip
_LINKS = frozenset([cst.Attribute, cst.Call, cst.Subscript])
_new = tuple.__new__
"""Twice as fast as a named tuple's own constructor."""
_DISPLAYS = {
    "List": ("list", "[]"), "Set": ("set", "{}"), "Tuple": ("tuple", ""),
    "ListComp": ("list", "[]"), "SetComp": ("set", "{}"), "GeneratorExp": ("list", ""),
    "DictComp": ("dict", "{}"), "StarredDictComp": ("dict", "{}"),
}  # fmt: skip


def operator_of(node: cst.CSTNode) -> str:
    """Returns the IR's name for an operator, or `other` for one that the analysis has no use for."""
    return _OPERATORS.get(type(node).__name__.removesuffix("Assign"), "other")


def identifier(node: cst.Name) -> str:
    """Returns a name in its NFKC form, by which Python compares names."""
    return node.value if node.value.isascii() else unicodedata.normalize("NFKC", node.value)


class ExpressionLowering:
    """Turns expressions into IR nodes, whose offsets the cursor finds."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor

    def expression(self, node: Any) -> ir.Expression:
        """Lowers any expression. Its span takes in the parentheses around it."""
        lower = _LOWERINGS.get(type(node), ExpressionLowering._other)
        if not node.lpar:
            return lower(self, node)
        start = min([self.cursor.take("(") for _ in node.lpar])
        inner = lower(self, node)
        return inner._replace(start=start, end=max([self.cursor.close(")") for _ in node.rpar]))

    def optional(self, node: Any) -> ir.Expression | None:
        return None if node is None else self.expression(node)

    def annotation(self, node: cst.Annotation | None) -> ir.Expression | None:
        return None if node is None else self.expression(node.annotation)

    def within(self, node: cst.CSTNode) -> list[ir.Expression]:
        """The outermost expressions in a kind of node that only a later release of libcst has."""
        found = []
        for child in node.children:
            found += [self.expression(child)] if isinstance(child, cst.BaseExpression) else self.within(child)
        return found

    def arguments(self, nodes: Sequence[cst.Arg]) -> tuple[ir.Argument, ...]:
        found = []
        keyword: str
        for node in nodes:
            keyword, start = node.star, 0
            if node.keyword:
                keyword, start = identifier(node.keyword), self.cursor.take(node.keyword.value)
            elif node.star:
                start = self.cursor.take(node.star)
            found.append(_new(ir.Argument, (self.expression(node.value), keyword, start)))
        return tuple(found)

    def parameters(self, node: cst.Parameters) -> tuple[ir.Param, ...]:
        kinds = [(each, "") for each in (*node.posonly_params, *node.params)]
        kinds += [(node.star_arg, "*")] if isinstance(node.star_arg, cst.Param) else []
        kinds += [(each, "keyword") for each in node.kwonly_params]
        kinds += [(node.star_kwarg, "**")] if node.star_kwarg else []
        found = []
        for each, kind in kinds:
            self.cursor.take_word(each.name.value)
            annotation = self.annotation(each.annotation)
            found.append(ir.Param(identifier(each.name), kind, annotation, self.optional(each.default)))
        return tuple(found)

    def _operation(self, start: int, operator: str, operands: Sequence[ir.Expression]) -> ir.Operator:
        return _new(ir.Operator, (start, self.cursor.at, operator, tuple(operands)))

    def _other(self, node: cst.BaseExpression) -> ir.Expression:
        start = self.cursor.at
        return self._operation(start, "other", self.within(node))

    def _name(self, node: cst.Name) -> ir.Expression:
        cursor, name = self.cursor, node.value
        start = cursor.take_word(name)
        if name in _KEYWORD_CONSTANTS:
            return _new(ir.Constant, (start, cursor.at, _KEYWORD_CONSTANTS[name]))
        return _new(ir.Name, (start, cursor.at, identifier(node)))

    def _ellipsis(self, node: cst.Ellipsis) -> ir.Expression:
        return ir.Name(self.cursor.take("..."), self.cursor.at, "Ellipsis")

    def _literal(self, node: cst.SimpleString | cst.Integer | cst.Float | cst.Imaginary) -> ir.Expression:
        written = node.value
        start = self.cursor.take(written)
        if written.isdecimal() and len(written) <= _LONGEST_KEPT_STRING:
            return ir.Constant(start, self.cursor.at, int(written))
        if isinstance(node, cst.SimpleString):
            quoted = written.lstrip("bBrRuU")
            if "b" in written.removesuffix(quoted).lower():
                return self._operation(start, "bytes", ())
            if len(written) > _LONGEST_KEPT_STRING:
                return self._operation(start, "text", ())
            if "\\" not in written:
                quote = 3 if quoted.startswith(('"""', "'''")) else 1
                return ir.Constant(start, self.cursor.at, quoted[quote:-quote])
        elif isinstance(node, cst.Imaginary) or len(written) > _LONGEST_KEPT_STRING:
            return self._operation(start, "other", ())
        try:
            return ir.Constant(start, self.cursor.at, ast.literal_eval(parse_with_python(written, "eval")))
        except (SyntaxError, ValueError):
            return self._operation(start, "other", ())

    def _concatenated(self, node: cst.ConcatenatedString) -> ir.Expression:
        parts = []
        rest: cst.BaseExpression = node
        while isinstance(rest, cst.ConcatenatedString):
            parts.append(self.expression(rest.left))
            rest = rest.right
        return self._operation(parts[0].start, "format", [*parts, self.expression(rest)])

    def _formatted(self, node: cst.FormattedString) -> ir.Expression:
        # By its quote, since the prefix may have been respelled.
        start = self.cursor.take(node.end) - len(node.start) + len(node.end)
        parts = self._format_parts(node.parts)
        self.cursor.take(node.end)
        return self._operation(start, "format", parts)

    def _format_parts(self, nodes: Sequence[Any]) -> list[ir.Expression]:
        parts: list[ir.Expression] = []
        for node in nodes:
            if not getattr(node, "expression", None):
                start = self.cursor.take(node.value)
                if len(node.value) > _LONGEST_KEPT_STRING or any(mark in node.value for mark in "\\{}"):
                    parts.append(self._operation(start, "text", ()))
                else:
                    parts.append(ir.Constant(start, self.cursor.at, node.value))
                continue
            start = self.cursor.take("{")
            inner = [self.expression(node.expression)]
            if node.conversion:
                self.cursor.take(node.conversion)
            if node.format_spec is not None:
                self.cursor.take(":")
                inner += self._format_parts(node.format_spec)
            self.cursor.take("}")
            plain = not (node.conversion or node.format_spec or node.equal)
            parts.append(inner[0] if plain else self._operation(start, "other", inner))
        return parts

    def _chain(self, node: Any) -> ir.Expression:
        links = []
        while True:
            links.append(node)
            node = node.func if type(node) is cst.Call else node.value
            if type(node) not in _LINKS or node.lpar:
                break
        first = self.expression(node)
        steps = tuple([self._step(link) for link in reversed(links)])
        if type(first) is ir.Chain:
            # Parentheses mustn't part a method from its call.
            return _new(ir.Chain, (first.start, self.cursor.at, first.base, first.steps + steps))
        return _new(ir.Chain, (first[0], self.cursor.at, first, steps))

    def _step(self, node: Any) -> ir.AttributeStep | ir.CallStep | ir.IndexStep:
        cursor = self.cursor
        if type(node) is cst.Attribute:
            cursor.take(node.attr.value)
            return _new(ir.AttributeStep, (cursor.at, identifier(node.attr)))
        if type(node) is cst.Call:
            cursor.take("(")
            arguments = self.arguments(node.args)
            return _new(ir.CallStep, (cursor.close(")"), arguments))
        self.cursor.take("[")
        keys = [self._subscript(element.slice) for element in node.slice]
        key = keys[0]
        if len(keys) > 1:
            key = ir.Display(key.start, self._end_of_items(node.slice), "tuple", tuple(keys))
        return ir.IndexStep(self.cursor.close("]"), key)

    def _subscript(self, node: Any) -> ir.Expression:
        if type(node) is cst.Index:
            return self._starred(node) if node.star else self.expression(node.value)
        lower = self.optional(node.lower)
        colon = self.cursor.take(":")
        upper = self.optional(node.upper)
        if isinstance(node.second_colon, cst.Colon):
            self.cursor.take(":")
        bounds = [
            each or ir.Constant(colon, colon, None) for each in (lower, upper, self.optional(node.step))
        ]
        return self._operation(lower.start if lower else colon, "slice", bounds)

    def _display(self, node: cst.List | cst.Set | cst.Tuple) -> ir.Expression:
        kind, brackets = _DISPLAYS[type(node).__name__]
        start = self.cursor.take(brackets[0]) if brackets else self.cursor.at
        items = tuple(
            self.expression(each if type(each) is cst.StarredElement else each.value)
            for each in node.elements
        )
        if brackets:
            return ir.Display(start, self.cursor.close(brackets[1]), kind, items)
        return ir.Display(items[0].start if items else start, self._end_of_items(node.elements), kind, items)

    def _end_of_items(self, nodes: Sequence[Any]) -> int:
        if nodes and isinstance(nodes[-1].comma, cst.Comma):
            self.cursor.take(",")
        return self.cursor.at

    def _starred(self, node: cst.StarredElement | cst.Index) -> ir.Expression:
        start = self.cursor.take("*")
        return self._operation(start, "star", [self.expression(node.value)])

    def _dict(self, node: cst.Dict) -> ir.Expression:
        start = self.cursor.take("{")
        pairs = [
            (self.optional(getattr(each, "key", None)), self.expression(each.value)) for each in node.elements
        ]
        return ir.DictDisplay(start, self.cursor.close("}"), tuple(pairs))

    def _comprehension(self, node: Any) -> ir.Expression:
        kind, brackets = _DISPLAYS[type(node).__name__]
        start = self.cursor.take(brackets[0]) if brackets else None
        key = self.optional(getattr(node, "key", None))
        element = self.expression(node.value if kind == "dict" else node.elt)
        clauses = []
        clause = node.for_in
        while clause is not None:
            target, iterable = self.expression(clause.target), self.expression(clause.iter)
            clauses.append(
                ir.Clause(target, iterable, tuple([self.expression(each.test) for each in clause.ifs]))
            )
            clause = clause.inner_for_in
        end = self.cursor.close(brackets[1]) if brackets else self.cursor.at
        return ir.Comprehension(
            element.start if start is None else start, end, kind, key, element, tuple(clauses)
        )

    def _binary(self, node: cst.BinaryOperation | cst.BooleanOperation) -> ir.Expression:
        operator = operator_of(node.operator)
        rights = [node.right]
        left = node.left
        while (
            isinstance(left, cst.BinaryOperation | cst.BooleanOperation)
            and operator_of(left.operator) == operator
            and not left.lpar
        ):
            rights.append(left.right)
            left = left.left
        operands = [self.expression(left)]
        for right in reversed(rights):
            if operator in ("+", "-"):
                # Or it would pass for the sign of what follows.
                self.cursor.take(operator)
            operands.append(self.expression(right))
        return self._operation(operands[0].start, operator, operands)

    def _unary(self, node: cst.UnaryOperation) -> ir.Expression:
        signs = {"Not": "not", "Minus": "-", "Plus": "+", "BitInvert": "~"}
        start = self.cursor.take(signs[type(node.operator).__name__])
        operand = self.expression(node.expression)
        operator = operator_of(node.operator)
        if (
            operator == "negative"
            and isinstance(operand, ir.Constant)
            and isinstance(operand.value, int | float)
        ):
            return ir.Constant(start, operand.end, -operand.value)
        return self._operation(start, operator, [operand])

    def _comparison(self, node: cst.Comparison) -> ir.Expression:
        operands = [
            self.expression(each) for each in (node.left, *[each.comparator for each in node.comparisons])
        ]
        operator = operator_of(node.comparisons[0].operator) if len(operands) == 2 else "other"
        return self._operation(operands[0].start, operator, operands)

    def _conditional(self, node: cst.IfExp) -> ir.Expression:
        then, test, otherwise = [self.expression(each) for each in (node.body, node.test, node.orelse)]
        return ir.Conditional(then.start, otherwise.end, test, then, otherwise)

    def _lambda(self, node: cst.Lambda) -> ir.Expression:
        start = self.cursor.take("lambda")
        parameters = self.parameters(node.params)
        body = (ir.Leave("return", self.expression(node.body)),)
        return ir.FunctionDef(start, self.cursor.at, "<lambda>", start, parameters, None, (), body)

    def _await(self, node: cst.Await) -> ir.Expression:
        start = self.cursor.take("await")
        return self.expression(node.expression)._replace(start=start)

    def _yield(self, node: cst.Yield) -> ir.Expression:
        start = self.cursor.take("yield")
        if isinstance(node.value, cst.From):
            return self._operation(start, "other", [self.expression(node.value.item)])
        return self._operation(start, "yield", [] if node.value is None else [self.expression(node.value)])

    def _walrus(self, node: cst.NamedExpr) -> ir.Expression:
        target, value = self.expression(node.target), self.expression(node.value)
        return ir.Walrus(target.start, value.end, getattr(target, "name", ""), value)


_GROUPS: dict[str, Callable[[ExpressionLowering, Any], ir.Expression]] = {
    "Name": ExpressionLowering._name,
    "Ellipsis": ExpressionLowering._ellipsis,
    "SimpleString Integer Float Imaginary": ExpressionLowering._literal,
    "ConcatenatedString": ExpressionLowering._concatenated,
    "FormattedString TemplatedString": ExpressionLowering._formatted,
    "Attribute Call Subscript": ExpressionLowering._chain,
    "List Set Tuple": ExpressionLowering._display,
    "StarredElement": ExpressionLowering._starred,
    "Dict": ExpressionLowering._dict,
    "ListComp SetComp GeneratorExp DictComp StarredDictComp": ExpressionLowering._comprehension,
    "BinaryOperation BooleanOperation": ExpressionLowering._binary,
    "UnaryOperation": ExpressionLowering._unary,
    "Comparison": ExpressionLowering._comparison,
    "IfExp": ExpressionLowering._conditional,
    "Lambda": ExpressionLowering._lambda,
    "Await": ExpressionLowering._await,
    "Yield": ExpressionLowering._yield,
    "NamedExpr": ExpressionLowering._walrus,
}
_LOWERINGS = {getattr(cst, name): lower for names, lower in _GROUPS.items() for name in names.split()}
