"""The least that makes a connection pooler, in front of the real server. PgBouncer behaves the same."""

import asyncio
from contextlib import asynccontextmanager, suppress

from psycopg.conninfo import conninfo_to_dict, make_conninfo

READY, IDLE = b"Z", b"I"


async def read_message(reader):
    head = await reader.readexactly(5)
    return head + await reader.readexactly(int.from_bytes(head[1:]) - 4)


class Pooler:
    """Lends each client a server session: until it leaves, or in transaction mode until it is idle."""

    def __init__(self, dsn, mode):
        self.dsn, self.mode = dsn, mode
        self.idle, self.sessions, self.greeting = [], [], b""

    @asynccontextmanager
    async def serving(self):
        async with await asyncio.start_server(self._serve, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            try:
                yield make_conninfo(self.dsn, port=port, sslmode="disable", gssencmode="disable")
            finally:
                for _, writer in self.sessions:
                    writer.close()

    async def _borrow(self, startup):
        if self.idle:
            return self.idle.pop()
        server = conninfo_to_dict(self.dsn)
        reader, writer = session = await asyncio.open_connection(server["host"], server["port"])
        self.sessions.append(session)
        writer.write(startup)
        messages = []
        while not messages or not messages[-1].startswith(READY):
            messages.append(await read_message(reader))
        # The message that gives the server's process id is replaced.
        self.greeting = b"".join(m[:5] + bytes(8) if m.startswith(b"K") else m for m in messages)
        return session

    async def _serve(self, requests, answers):
        session = None

        async def relay():
            nonlocal session
            with suppress(asyncio.IncompleteReadError):
                while session:
                    answers.write(message := await read_message(session[0]))
                    if self.mode == "transaction" and (message[:1], message[5:]) == (READY, IDLE):
                        self.idle.append(session)
                        session = None

        length = await requests.readexactly(4)
        startup = length + await requests.readexactly(int.from_bytes(length) - 4)
        self.idle.append(await self._borrow(startup))
        answers.write(self.greeting)
        async with asyncio.TaskGroup() as relays:
            with suppress(asyncio.IncompleteReadError):
                while not (message := await read_message(requests)).startswith(b"X"):
                    if session is None:
                        session = await self._borrow(startup)
                        relays.create_task(relay())
                    session[1].write(message)
            answers.close()
            if session:
                session[1].close()
