"""Recognises the calls that change the world outside a run, in a way that counts twice when done twice."""

import re

from statepin.analysis.dataflow.provenance import inputs_of
from statepin.analysis.nodes.callees import dotted_name
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Attribute, Call, Collection, Const, Value

_DATABASE, _REQUEST, _MAIL = "writes to a database", "sends an HTTP request", "sends a message"
_FILE, _PROCESS = "changes a file", "runs a process"
_APPEND = "adds to an object outside the state"
MAY_BE_HARMLESS = (_REQUEST, _PROCESS, _APPEND)
_HTTP = ("requests.", "httpx.", "aiohttp.", "urllib3.")
_BY_NAME = {
    **dict.fromkeys(("os.system", "os.popen", "subprocess.run", "subprocess.call"), _PROCESS),
    **dict.fromkeys(("subprocess.check_call", "subprocess.Popen"), _PROCESS),
    **dict.fromkeys(("asyncio.create_subprocess_exec", "asyncio.create_subprocess_shell"), _PROCESS),
    **dict.fromkeys(("os.remove", "os.unlink", "os.rename", "os.replace", "shutil.move"), _FILE),
}
_BY_METHOD = {
    **dict.fromkeys(("insert_one", "insert_many", "bulk_create", "bulk_save_objects"), _DATABASE),
    **dict.fromkeys(("sendmail", "send_mail", "send_email", "chat_postMessage"), _MAIL),
}
_BY_PACKAGE_AND_METHOD = {
    **{(package, "add"): _DATABASE for package in ("sqlalchemy", "sqlmodel")},
    **{(package, "add_all"): _DATABASE for package in ("sqlalchemy", "sqlmodel")},
    **{("redis", method): _DATABASE for method in ("lpush", "rpush", "incr", "incrby", "decr", "xadd")},
    **{(package, "send"): _MAIL for package in ("sendgrid", "resend", "yagmail", "aiosmtplib")},
    ("smtplib", "send_message"): _MAIL,
    ("redis", "publish"): _MAIL,
    ("stripe", "create"): _REQUEST,
    ("twilio", "create"): _MAIL,
    ("pathlib", "rename"): _FILE,
}
_EXECUTING = ("execute", "executemany", "executescript", "exec_driver_sql")
_ADDING_SQL = re.compile(r"\s*(?:insert\s+into\b|update\b.*\b(\w+)\s*=\s*\1\s*[-+*|])", re.I | re.S)
_REPEATABLE_SQL = re.compile(r"\bon\s+(?:conflict|duplicate)\b|\bnot\s+exists\b", re.I)
_RANDOM = ("uuid.uuid1", "uuid.uuid4", "uuid.uuid7", "random.", "secrets.", "os.urandom", "numpy.random.")


def effect_of(resolver: Resolver, call: Call) -> str:
    """Says in words what a call does. Empty if it isn't known to do anything that matters."""
    name = dotted_name(resolver, call.callee)
    package, method = name.partition(".")[0], name.rpartition(".")[2]
    if method in _EXECUTING:
        return _DATABASE if _adds_rows(resolver, call.arguments.value(0)) else ""
    if method == "open" and (
        package in ("builtins", "io", "aiofiles", "pathlib") or not call.arguments.get(1)
    ):
        position = 1 if package in ("builtins", "io", "aiofiles") else 0
        mode = resolver.string(call.arguments.value(position, "mode")) or ""
        return _FILE if re.fullmatch(r"[ax][bt+]*", mode) else ""
    if name.startswith(_HTTP):
        verb = resolver.string(call.arguments.value(0, "method")) if method == "request" else method
        is_repeatable = (verb or "").lower() not in ("post", "patch") or _has_idempotency_key(resolver, call)
        return "" if is_repeatable else _REQUEST
    if method in ("append", "extend", "insert", "put", "put_nowait") and isinstance(call.callee, Attribute):
        is_outside = all(_outlives_step(each) for each in resolver.options(call.callee.base))
        return _APPEND if is_outside else ""
    if isinstance(call.callee, Attribute) and call.result and call.result != (call,):
        # It has been followed into the project's own code, which speaks for itself.
        return _BY_NAME.get(name, "")
    known = _BY_NAME.get(name) or _BY_PACKAGE_AND_METHOD.get((package, method))
    known = known or (_BY_METHOD.get(method) if not call.context.events else "")
    return known if known and not _has_idempotency_key(resolver, call) else ""


def is_random(resolver: Resolver, call: Call) -> bool:
    """Whether a call gives another value each time."""
    name = resolver.called_name(call)
    return name.startswith(_RANDOM) and not name.endswith(
        (".Random", ".seed", ".default_rng", ".compare_digest")
    )


def _outlives_step(value: Value) -> bool:
    return isinstance(value, Collection) and value.outlives_step


def _adds_rows(resolver: Resolver, statement: Value | None) -> bool:
    parts = inputs_of(resolver, statement) if statement else []
    texts = [each.value for each in parts if isinstance(each, Const) and isinstance(each.value, str)]
    calls = [each for each in parts if isinstance(each, Call)]
    if any(map(_REPEATABLE_SQL.search, texts)) or any(each.method.startswith("on_") for each in calls):
        return False
    return any(map(_ADDING_SQL.match, texts)) or "sqlalchemy.insert" in map(resolver.called_name, calls)


def _has_idempotency_key(resolver: Resolver, call: Call) -> bool:
    parts = [part for each in call.arguments.values() for part in inputs_of(resolver, each, follow=False)]
    words = [*call.arguments.keywords, *(str(each.value) for each in parts if isinstance(each, Const))]
    is_named = any("idempoten" in word.lower() for word in words)
    return is_named and not any(isinstance(each, Call) and is_random(resolver, each) for each in parts)
