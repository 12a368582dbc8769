"""Runs' accounts, kept beside their chains. A change and its entries are one transaction, under the chain's lock."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from typing import TypeVar

from pydantic import TypeAdapter

from tenure.api.budget import Budget
from tenure.api.meta import RunRef
from tenure.journal import blobs, calls, entries, spending
from tenure.journal.calls import Closing, Opening
from tenure.journal.database import Connection, Value
from tenure.journal.interface import Chain, Draft, FullError, Head, SealedError, UnavailableError
from tenure.journal.times import to_ms
from tenure.journal.transaction import Transaction
from tenure.journal.workers import Workers
from tenure.rules.account import Account, Admission, Halt, Hold
from tenure.rules.amounts import Amount
from tenure.rules.pools import Payer, Share

Call = TypeVar("Call", Opening, Closing)

# A gateway renews its holds well within this, so only those of one that has died lapse.
HOLD_LIFETIME = timedelta(seconds=20)

_ACCOUNT = TypeAdapter(Account)
_UIDS_PER_QUERY = 500
_DENIAL_BYTES = 2048


@dataclass(frozen=True, slots=True)
class Statement:
    chain: Chain
    account: Account


class Accounts:
    def __init__(self, workers: Workers, max_bytes: int | None) -> None:
        self._workers = workers
        self._max_bytes = max_bytes

    async def open(
        self,
        run: RunRef,
        call: Opening,
        budget: Budget | None,
        now: datetime,
        after: Head | None = None,
        shares: Sequence[Share] = (),
    ) -> tuple[Admission, str | None]:
        """Also gives the SHA-256 under which the call's content was kept, if it was. `after` must be in the chain."""

        def work(tx: Transaction) -> tuple[Admission, str | None]:
            if after is None and entries.find(tx.db, run.uid) is None:
                raise UnavailableError("the run's journal has not begun yet")
            account, before = _load(tx.db, run.uid)
            if call.id not in account.holds and entries.has(tx.db, run.uid, calls.opening_key(call)):
                raise UnavailableError("an earlier try at opening this call was committed, and has been written off")
            named, digest = self._naming_content(tx, call)
            pools = spending.open_pools(tx, {share.key for share in shares} if call.demand else ())
            marks, is_new = {key: deepcopy(pool.marks) for key, pool in pools.items()}, call.id not in account.holds
            mine = [(share, pools[share.key]) for share in shares if pools]
            admission, drafts = calls.open_call(account, named, budget, now, now + HOLD_LIFETIME, mine)
            account.payer = account.payer or call.payer or Payer(run.namespace)
            _save(tx, run, account, before, drafts, self._max_bytes, after)
            if is_new and isinstance(admission, Hold):
                spending.post(tx, run.uid, account.payer, now, spent=Amount(), held=admission.amount)
            for key, pool in pools.items():
                if pool.marks != marks[key]:
                    spending.save_marks(tx, key, pool.marks)
            if digest and call.content and isinstance(admission, Hold):
                blobs.put(tx, run, digest, call.content, limit=None)
            return admission, digest

        return await self._workers.write([run.uid, spending.LOCK], work)

    async def close(self, run: RunRef, call: Closing, now: datetime) -> Halt | None:
        """Works in a full journal too, except for a call that was never let in, of which there can be any number."""

        def work(tx: Transaction) -> Halt | None:
            account, before = _load(tx.db, run.uid)
            if call.id not in account.holds and not _objects_anew(tx.db, run.uid, call):
                return account.halt  # Perhaps a repeat, whose marks must not lengthen a streak again.
            ends_run = not account.halt and any(each.aborts for each in call.conduct.objections)
            if call.id not in account.holds and not ends_run and not tx.has_room(_DENIAL_BYTES, self._max_bytes):
                return account.halt
            named, digest = self._naming_content(tx, call) if call.id in account.holds else (call, None)
            _close(tx, run, account, before, named, now)
            if digest and call.content:
                blobs.put(tx, run, digest, call.content, limit=None)
            return account.halt

        try:
            return await self._workers.write([run.uid, spending.LOCK], work)
        except SealedError:
            return None  # Sealing has charged it in full.

    async def renew(self, run: RunRef, ids: Collection[str], now: datetime) -> None:
        def work(tx: Transaction) -> None:
            account, before = _load(tx.db, run.uid)
            for id in account.holds.keys() & ids:
                account.holds[id].lapses_at = now + HOLD_LIFETIME
            _save(tx, run, account, before, [])

        await self._workers.write([run.uid], work)

    async def write_off_lapsed(self, now: datetime) -> None:
        for lapsed in await self._workers.read(lambda db: _select(db, "lapses_at <= ?", to_ms(now))):
            run = lapsed.chain.run
            await self._workers.write([run.uid, spending.LOCK], partial(write_off, run=run, now=now, lapsed_only=True))

    async def of(self, uids: Sequence[str]) -> tuple[list[Statement], int]:
        """Of those that have made a call, with the cursor from which to follow the changes."""

        def work(db: Connection) -> tuple[list[Statement], int]:
            found = []
            for start in range(0, len(uids), _UIDS_PER_QUERY):
                some = uids[start : start + _UIDS_PER_QUERY]
                found += _select(db, f"uid IN ({', '.join('?' * len(some))})", *some)
            return found, _revision(db)

        return await self._workers.read(work)

    async def since(self, cursor: int) -> tuple[list[Statement], int]:
        """Those that have changed, and the next cursor. It is lower only if the store has been put back."""
        return await self._workers.read(lambda db: (_select(db, "revision > ?", cursor), _revision(db)))

    async def newest(
        self, namespace: str, name: str | None, since_ms: int, until_ms: int, limit: int
    ) -> list[Statement]:
        where, values = ("namespace = ? AND name = ?", [namespace, name]) if name else ("namespace = ?", [namespace])
        where += " AND created_at >= ? AND created_at < ? ORDER BY created_at DESC, uid LIMIT ?"
        return await self._workers.read(lambda db: _select(db, where, *values, since_ms, until_ms, limit))

    def _naming_content(self, tx: Transaction, call: Call) -> tuple[Call, str | None]:
        """A journal that is nearly full takes the call without its content."""
        if call.content is None:
            return call, None
        try:
            blobs.require_room(tx, call.content, self._max_bytes)
        except FullError:
            return call, None
        digest = sha256(call.content).hexdigest()
        return replace(call, data={**call.data, "sha256": digest}), digest


def write_off(tx: Transaction, run: RunRef, now: datetime, *, lapsed_only: bool) -> None:
    account, before = _load(tx.db, run.uid)
    for id in [id for id, hold in account.holds.items() if hold.lapses_at <= now or not lapsed_only]:
        _close(tx, run, account, before, Closing(id, calls.Outcome.LOST), now)


def _close(tx: Transaction, run: RunRef, account: Account, before: bytes, call: Closing, now: datetime) -> None:
    hold, spent, tool_calls = account.holds.get(call.id), account.spent, account.tally.tool_calls
    _save(tx, run, account, before, calls.close_call(account, call, now))
    if hold and hold.opened_at and account.payer:
        changes = account.spent - spent, Amount() - hold.amount, account.tally.tool_calls - tool_calls
        spending.post(tx, run.uid, account.payer, hold.opened_at, *changes)


def _objects_anew(db: Connection, uid: str, call: Closing) -> bool:
    return bool(call.conduct.objections) and not entries.has(db, uid, calls.objection_key(call, 0))


def _load(db: Connection, uid: str) -> tuple[Account, bytes]:
    rows = db.execute("SELECT account FROM journal_accounts WHERE uid = ?", uid)
    stored = rows[0][0] if rows else _ACCOUNT.dump_json(Account())
    return _ACCOUNT.validate_json(stored), stored


def _save(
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
    stored = _ACCOUNT.dump_json(account)
    if drafts or stored != before:
        lapses_at = min((hold.lapses_at for hold in account.holds.values()), default=None)
        tx.db.execute(
            "INSERT INTO journal_accounts (uid, revision, lapses_at, account) VALUES (?, 0, ?, ?)"
            " ON CONFLICT (uid) DO UPDATE SET lapses_at = excluded.lapses_at, account = excluded.account",
            *(run.uid, to_ms(lapses_at) if lapses_at else None, stored),
        )
        tx.revised.add(run.uid)


def _select(db: Connection, where: str, *values: Value) -> list[Statement]:
    sql = f"SELECT account, {entries.CHAIN_COLUMNS} FROM journal_accounts JOIN journal_chains USING (uid) WHERE {where}"
    return [Statement(entries.chain_in(row[1:]), _ACCOUNT.validate_json(row[0])) for row in db.execute(sql, *values)]


def _revision(db: Connection) -> int:
    return int(db.execute("SELECT revision FROM journal_state")[0][0])
