"""Logs and artifacts, kept beside a chain under the hash that one of its entries names."""

from tenure.api.meta import RunRef
from tenure.journal import entries
from tenure.journal.database import Connection
from tenure.journal.interface import SealedError
from tenure.journal.times import now_ms
from tenure.journal.transaction import Transaction

_OVERHEAD_BYTES = 256


def put(tx: Transaction, run: RunRef, digest: str, content: bytes, limit: int | None) -> None:
    if tx.db.execute("SELECT 1 FROM journal_blobs WHERE uid = ? AND sha256 = ?", run.uid, digest):
        return
    chain = entries.find(tx.db, run.uid)
    if chain is not None and chain.sealed_at is not None:
        raise SealedError(f"the journal of {run.namespace}/{run.name} is sealed, and takes no more logs or artifacts")
    size = len(content) + _OVERHEAD_BYTES
    require_room(tx, content, limit)
    tx.take(size, limit)
    sql = "INSERT INTO journal_blobs (uid, sha256, created_at, used_bytes, content) VALUES (?, ?, ?, ?, ?)"
    tx.db.execute(sql, run.uid, digest, now_ms(), size, content)


def require_room(tx: Transaction, content: bytes, limit: int | None) -> None:
    """The last tenth is for entries: the record of what happened matters more than any one log."""
    tx.require_room(len(content) + _OVERHEAD_BYTES, None if limit is None else limit - limit // 10)


def get(db: Connection, uid: str, digest: str) -> bytes | None:
    rows = db.execute("SELECT content FROM journal_blobs WHERE uid = ? AND sha256 = ?", uid, digest)
    return rows[0][0] if rows else None
