"""Follows the runs' accounts in the journal, into memory. It works beside the passes, which never wait for it."""

import asyncio
import logging
from contextlib import suppress

from tenure.api.journal import JournalHead
from tenure.api.meta import RunRef
from tenure.api.reasons import Phase
from tenure.controller.cache import Cache
from tenure.journal.accounts import Accounts, Statement
from tenure.journal.interface import JournalError, UnavailableError
from tenure.lifecycle.journal import is_closed
from tenure.lifecycle.snapshot import Run, Standing

log = logging.getLogger(__name__)

# One query serves all runs, and none is made while no agent is at work.
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1
_READ_SECONDS = 2  # the longest that a journal which hangs can put off the verdict on an agent that has exited


class Bookkeeper:
    def __init__(self, accounts: Accounts, cache: Cache, *, binds_all: bool = False) -> None:
        """`binds_all` says that the install has budgets of its own."""
        self._binds_all = binds_all
        self._accounts = accounts
        self._cache = cache
        self._standings: dict[str, Standing] = {}
        self._read_after: dict[str, str] = {}  # by run, the last pod that had exited before a reading began
        self._may_change: set[str] = set()
        self._cursor: int | None = None
        self._in_touch = True
        self._wanted = asyncio.Event()

    def standing(self, run: RunRef) -> Standing | None:
        return self._standings.get(run.uid) if self._in_touch else None

    def owes_last_reading(self, run: Run) -> bool:
        """An agent that exits right after a refused call must not pass for one that has done its work."""
        pod = self._exited_pod(run)
        return self._in_touch and pod is not None and self._read_after.get(run.meta.uid) != pod

    def has_work(self, run: Run) -> bool:
        uid, status = run.meta.uid, run.status
        if not status.attempts or run.is_copy:
            return False
        standing = self._standings.get(uid)
        if (status.live and not status.live_hook) or (standing and standing.open_calls):
            self._may_change.add(uid)
        else:
            self._may_change.discard(uid)
        self._wanted.set()
        # The status of a paused run has all that it takes to wake it.
        unread = standing is None and status.phase is not Phase.PAUSED and not is_closed(run)
        return unread or self.owes_last_reading(run)

    def forget(self, ref: RunRef) -> None:
        self._standings.pop(ref.uid, None)
        self._read_after.pop(ref.uid, None)
        self._may_change.discard(ref.uid)

    async def read(self, ref: RunRef) -> bool:
        """Returns whether there is news for the run."""
        run = self._cache.runs.get(ref.uid)
        if run is None:
            return False
        exited = self._exited_pod(run)
        try:
            async with asyncio.timeout(_READ_SECONDS):
                await self._begin()
                statements, _ = await self._accounts.of([ref.uid])
        except TimeoutError:
            raise UnavailableError(f"the journal did not answer within {_READ_SECONDS}s") from None
        else:
            if self._cache.runs.get(ref.uid):
                self._standings.setdefault(ref.uid, Standing())
            self._take(statements)
            return bool(statements)
        finally:
            # Even without an answer, since a journal that is down must not keep a run from ending.
            if exited and self._cache.runs.get(ref.uid) and self._read_after.get(ref.uid) != exited:
                self._read_after[ref.uid] = exited
                self._cache.queue_run(ref)

    async def follow_forever(self) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            was_in_touch, self._in_touch = self._in_touch, await self._poll()
            if self._in_touch != was_in_touch:
                self._queue(self._may_change)
            if self._may_change or not self._in_touch:
                self._wanted.set()
            await asyncio.sleep(_POLL_SECONDS if self._in_touch else _RETRY_SECONDS)

    async def _poll(self) -> bool:
        try:
            with suppress(JournalError):  # the scribe reports an outage
                statements, self._cursor = await self._accounts.since(await self._begin())
                self._take(statements)
                return True
        except Exception:
            log.exception("Following the accounts failed")  # It would end the controller, and with it every stop.
        return False

    async def _begin(self) -> int:
        """The cursor comes before any reading, so that no change falls between the two."""
        if self._cursor is None:
            _, cursor = await self._accounts.of([])
            self._cursor = cursor if self._cursor is None else self._cursor
        return self._cursor

    def _take(self, statements: list[Statement]) -> None:
        for statement in statements:
            account, chain = statement.account, statement.chain
            old = self._standings.get(chain.run.uid)
            if self._cache.runs.get(chain.run.uid) is None or (old and old.head and old.head.seq > chain.head.seq):
                continue
            head = JournalHead(seq=chain.head.seq, hash=chain.head.hash)
            new = Standing(
                account.spent,
                account.needs,
                account.halt,
                len(account.holds),
                head,
                account.needs_shared,
                account.shared_alert,
            )
            self._standings[chain.run.uid] = new
            if new != old:
                self._cache.spend_changed(chain.run)

    def _queue(self, uids: set[str]) -> None:
        for run in filter(None, map(self._cache.runs.get, uids)):
            self._cache.queue_run(run.ref)

    def _exited_pod(self, run: Run) -> str | None:
        live, settings = run.status.live, run.status.resolved
        if not (live and settings):
            return None
        own_rules = run.controls.budget or settings.budget or settings.tools or settings.stuck
        if not (own_rules or self._binds_all or self._cache.policies.group(run.meta.namespace)):
            return None
        pod = self._cache.pods.get(live.pod_uid)
        return live.pod_uid if pod and pod.exit and not run.status.live_hook else None
