"""Reading and writing a run's account inside a transaction.

Whoever writes one holds `locks_for`: a call changes the accounts of the run's ancestors, and pools that span runs.
"""

from collections.abc import Sequence

from pydantic import TypeAdapter

from tenure.api.meta import RunRef
from tenure.journal import entries, spending
from tenure.journal.database import Connection
from tenure.journal.interface import Draft, Head, LimitError
from tenure.journal.times import to_ms
from tenure.journal.transaction import Transaction
from tenure.rules.account import Account

ACCOUNT = TypeAdapter(Account)
LEAST_SHARE = 64 * 2**20
ENTRIES_BYTES = 1536  # what one call or effect takes, without its content


def locks_for(run: RunRef) -> list[str]:
    return [run.uid, spending.LOCK]


def has_share_left(account: Account, size: int, max_bytes: int | None, *, spare: bool = False) -> bool:
    """One run must not fill the journal for all. What it can `spare` gets only half of its share."""
    return max_bytes is None or account.stored_bytes + size <= max(max_bytes // 8, LEAST_SHARE) // (1 + spare)


def take_share(account: Account, size: int, max_bytes: int | None) -> None:
    if not has_share_left(account, size + ENTRIES_BYTES, max_bytes):
        raise LimitError("the run has used up its share of the journal, which is an eighth of journal.maxSize")
    account.stored_bytes += size + ENTRIES_BYTES


def load(db: Connection, uid: str) -> tuple[Account, bytes]:
    rows = db.execute("SELECT account FROM journal_accounts WHERE uid = ?", uid)
    stored = rows[0][0] if rows else ACCOUNT.dump_json(Account())
    return ACCOUNT.validate_json(stored), stored


def save(
    tx: Transaction,
    run: RunRef,
    account: Account,
    before: bytes,
    drafts: Sequence[Draft],
    limit: int | None = None,
    after: Head | None = None,
) -> None:
    """The entries go first, because only they can be refused."""
    if drafts:
        entries.append(tx, run, drafts, after, limit)
    store(tx, run.uid, account, b"" if drafts else before)


def store(tx: Transaction, uid: str, account: Account, before: bytes) -> None:
    if (stored := ACCOUNT.dump_json(account)) != before:
        lapses_at = min((hold.lapses_at for hold in account.holds.values()), default=None)
        tx.db.execute(
            "INSERT INTO journal_accounts (uid, revision, lapses_at, account) VALUES (?, 0, ?, ?)"
            " ON CONFLICT (uid) DO UPDATE SET lapses_at = excluded.lapses_at, account = excluded.account",
            *(uid, to_ms(lapses_at) if lapses_at else None, stored),
        )
        tx.revised.add(uid)
