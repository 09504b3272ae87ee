"""How the server's process ends."""

import json
import subprocess
import sys

import pytest


def send(server, method, **rest):
    body = json.dumps({"jsonrpc": "2.0", "method": method, **rest}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()


def ask(server, method, **rest):
    send(server, method, id=method, **rest)
    headers = dict(line.strip().split(b": ") for line in iter(server.stdout.readline, b"\r\n"))
    assert json.loads(server.stdout.read(int(headers[b"Content-Length"])))["id"] == method


@pytest.mark.parametrize(("is_orderly", "status"), [(True, 0), (False, 1)])
def test_the_status_says_whether_a_shutdown_came_first(tmp_path, is_orderly, status):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "statepin", "server"], cwd=tmp_path, **pipes) as server:
        ask(server, "initialize", params={"capabilities": {}, "processId": None})
        if is_orderly:
            ask(server, "shutdown")
        send(server, "exit")
        assert (server.wait(60), server.stderr.read()) == (status, b"")
