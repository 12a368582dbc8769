"""A write transaction, which keeps count of the space that its rows take."""

from collections.abc import Collection

from tenure.journal.database import Connection
from tenure.journal.interface import FullError
from tenure.journal.schema import refuse_newer


class Transaction:
    """On PostgreSQL, transactions that overlap each start from the same count, so together they may pass a limit."""

    def __init__(self, db: Connection, uids: Collection[str]) -> None:
        self.db = db
        db.begin_write(uids)
        [(version, self._used_bytes)] = db.execute("SELECT version, used_bytes FROM journal_state")
        refuse_newer(version)  # in a rolling upgrade, the schema moves on under open connections
        self._added_bytes = 0
        self.revised: set[str] = set()  # the accounts that it changes

    def has_room(self, size: int, limit: int | None) -> bool:
        return limit is None or self._used_bytes + self._added_bytes + size <= limit

    def require_room(self, size: int, limit: int | None) -> None:
        if not self.has_room(size, limit):
            used = self._used_bytes + self._added_bytes
            raise FullError(
                f"the journal is full: {size:,} bytes more than its {used:,} would pass {limit:,}; "
                "raise its size limit or shorten its retention"
            )

    def take(self, size: int, limit: int | None) -> None:
        self.require_room(size, limit)
        self._added_bytes += size

    def give_back(self, size: int) -> None:
        self._added_bytes -= size

    def commit(self) -> None:
        # Last, because every writer wants this row. Its lock also puts revisions in the order of their commits,
        # so a reader's cursor skips none.
        if self.revised:
            sql = "UPDATE journal_state SET used_bytes = used_bytes + ?, revision = revision + 1 RETURNING revision"
            [(revision,)] = self.db.execute(sql, self._added_bytes)
            sql = f"UPDATE journal_accounts SET revision = ? WHERE uid IN ({', '.join('?' * len(self.revised))})"
            self.db.execute(sql, revision, *self.revised)
        elif self._added_bytes:
            self.db.execute("UPDATE journal_state SET used_bytes = used_bytes + ?", self._added_bytes)
        self.db.execute("COMMIT")
