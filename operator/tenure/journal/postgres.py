"""PostgreSQL: any number of processes, where writers to one chain queue behind an advisory lock."""

import math
import os
import re
import socket
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from tenure.journal.database import Fault, Row, Value, storable
from tenure.journal.interface import UnavailableError

# The first halves of our advisory locks, which keep them apart from those of others in the database.
_CHAIN_LOCKS = 0x74656E01
_SCHEMA_LOCK = 0x74656E02

_PASSWORDS = re.compile(r"://[^:]*:(.*)@"), re.compile(r"password=([^&]*)")


class PostgreSQL:
    types: Mapping[str, str] = {"bytes": "BYTEA"}

    def __init__(self, address: str, patience_seconds: float) -> None:
        self._address = address
        self._patience_seconds = patience_seconds

    def connect(self) -> "PostgreSQLConnection":
        try:
            given = conninfo_to_dict(self._address)
        except (psycopg.Error, ValueError):
            # The parser's own words quote the address.
            raise UnavailableError(
                "the journal's PostgreSQL address is not a valid URL; percent-encode any special characters in it"
            ) from None
        seconds = math.ceil(self._patience_seconds)
        settings: dict[str, Any] = {
            "application_name": "tenure",
            "connect_timeout": seconds,
            "keepalives_idle": 30,
            "tcp_user_timeout": seconds * 1000,
            **given,
            # The default is the database's own, and under SQL_ASCII psycopg gives text as bytes.
            "client_encoding": "UTF8",
        }
        return PostgreSQLConnection(psycopg.connect(autocommit=True, **settings), self._patience_seconds)

    def make_room(self) -> None:
        """The server's disk is not ours to manage."""

    def diagnose(self, error: Exception) -> tuple[Fault, str] | None:
        if not isinstance(error, psycopg.Error):
            return None
        words = "PostgreSQL: " + self._without_password(str(error).partition("\n")[0])
        if isinstance(error, errors.DiskFull):
            return Fault.FULL, words
        if isinstance(error, errors.QueryCanceled | errors.LockNotAvailable | errors.ReadOnlySqlTransaction):
            return Fault.DOWN, words
        if error.sqlstate is None and isinstance(error, psycopg.OperationalError):
            return Fault.DISCONNECTED, words
        return Fault.DISCONNECTED if error.diag.severity_nonlocalized == "FATAL" else Fault.REFUSED, words

    def _without_password(self, text: str) -> str:
        # A password with a bare @ or / is cut there, and its pieces come back as a host, a port or a database.
        passwords = [found for pattern in _PASSWORDS for found in pattern.findall(self._address)]
        pieces = {piece for password in passwords for piece in re.split("[@/:?,]", password) if piece}
        for piece in sorted(pieces | {unquote(piece) for piece in pieces}, key=len, reverse=True):
            text = text.replace(piece, "***")
        return text


class PostgreSQLConnection:
    def __init__(self, db: psycopg.Connection[Row], patience_seconds: float) -> None:
        self._db = db
        # Our own descriptor, since libpq may close its one, and the number be reused, just before an abort.
        self._socket = socket.socket(fileno=os.dup(db.fileno()))
        # Set in each transaction, because a pooler may lend us another session for the next. The second limit frees
        # the locks of a process that froze or lost its network.
        patience_ms = round(patience_seconds * 1000)
        self._limits = (
            f"SET LOCAL statement_timeout = {patience_ms};SET LOCAL idle_in_transaction_session_timeout = {patience_ms}"
        )

    @property
    def driver(self) -> psycopg.Connection[Row]:
        """For what only PostgreSQL has, such as COPY."""
        return self._db

    def execute(self, sql: str, *values: Value) -> list[Row]:
        cursor = self._db.execute(sql.replace("?", "%s"), storable(values) or None, binary=True)
        return cursor.fetchall() if cursor.description else []

    def begin_read(self) -> None:
        self._db.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._limits}")

    def begin_write(self, uids: Collection[str]) -> None:
        # In order, so that two batches cannot deadlock. Chains that share a number only wait for each other.
        locks = sorted({zlib.crc32(uid.encode(errors="replace")) >> 1 for uid in uids})
        self._db.execute(
            # Under read committed, each statement after the locks sees what their last holder wrote.
            f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._limits};"
            "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';"
            f"SELECT pg_advisory_xact_lock({_CHAIN_LOCKS}, number) FROM unnest(ARRAY{locks}::int[]) AS number",
            prepare=False,
        )

    def begin_migration(self) -> None:
        self._db.execute(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._limits};"
            f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK}, 0); SET LOCAL statement_timeout = 0"
        )

    def has_table(self, name: str) -> bool:
        # Not to_regclass, whose cache can miss a table that was made while we waited for the lock.
        sql = "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = ANY (current_schemas(false))"
        return bool(self.execute(sql, name))

    def reclaim(self) -> None:
        """Autovacuum does it."""

    def abort(self) -> None:
        # A server that hangs enforces no timeout and answers no request to cancel.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._db.close()
        self._socket.close()
