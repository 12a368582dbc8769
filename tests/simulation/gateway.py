"""Agents' calls, booked by the gateway's real rules into accounts that the controller has to follow."""

import asyncio
from collections import defaultdict
from copy import deepcopy
from itertools import count

from tenure.api.reasons import Reason
from tenure.api.runtime import Kind
from tenure.api.units import DAY
from tenure.dialects.call import Usage
from tenure.journal.accounts import Statement
from tenure.journal.calls import Closing, Conduct, Objection, Opening, Outcome, close_call, open_call
from tenure.journal.interface import Draft
from tenure.lifecycle.snapshot import Run
from tenure.rules.account import Account, Hold
from tenure.rules.amounts import Rates
from tenure.rules.budget import Demand
from tenure.rules.stuck import Track
from tenure.rules.waiting import Dormancy, Pending
from tests.simulation.api import RUNS, uid_of

_DEMAND = Demand(input_tokens=10, least_output=1, most_output=10, rates=Rates())


class Accounts:
    def __init__(self, journal):
        self.journal = journal
        self.by_uid = defaultdict(Account)
        self._revisions = {}
        self._revision = 0
        self._changed = asyncio.Event()

    def book(self, run, drafts):
        if drafts:
            self.journal.append_at_once(run, drafts, None)
            self._revision = self._revisions[run.uid] = self._revision + 1
            self._changed.set()

    async def of(self, uids):
        return await self.journal.call(f"read the accounts of {uids}", lambda: self._read(uids))

    async def since(self, cursor):
        """It waits for a change, which spares a simulation the polls that would find none."""
        while self._revision <= cursor:
            self._changed.clear()
            await self._changed.wait()

        def changed():
            return self._read([uid for uid, revision in self._revisions.items() if revision > cursor])

        return await self.journal.call("follow the accounts", changed)

    def _read(self, uids):
        found = [uid for uid in uids if uid in self._revisions]
        return [Statement(self.journal.chains[uid], deepcopy(self.by_uid[uid])) for uid in found], self._revision


class Gateway:
    def __init__(self, world, api, journal):
        self.world, self.api, self.journal = world, api, journal
        self._ids = count()
        self._halted_at = {}
        api.watchers.append(self._written)

    async def serve(self, process):
        """For as long as one agent lives."""
        world, journal = self.world, self.journal
        while process.alive and process.hook is None:
            raw = next((each for each in self.api.all(RUNS) if uid_of(each) == process.run_uid), None)
            if raw is None or not {"budget", "tools", "stuck"} & raw["spec"].keys():
                return
            chain = journal.chains.get(process.run_uid)
            if chain and not chain.sealed_at and not journal.outages:
                (self._doze if world.chance(0.1) else self._call)(Run.of(raw), process.attempt)
            await world.sleep(0.05, 2)

    def _doze(self, run, attempt):
        account, key = self.journal.accounts.by_uid[run.meta.uid], f"event-{next(self._ids)}"
        if not account.stop_for(attempt):
            account.pending[key] = Pending(Kind.EVENT, key, "Waiting.")
            account.dormancy = Dormancy(attempt, (key,), False, Reason.WAITING_FOR_EVENT, "Waiting")
            self.journal.accounts.book(run.ref, [Draft(key, self.world.now(), "WENT_DORMANT", "Waiting.")])
            self.world.spawn(self._call_back(run.ref, key))

    async def _call_back(self, run, key):
        await self.world.sleep(0, self.world.choice([0.2, 30]))
        if not self.journal.chains[run.uid].sealed_at:
            del self.journal.accounts.by_uid[run.uid].pending[key]
            self.journal.accounts.book(run, [Draft(f"{key}/resolved", self.world.now(), "EFFECT_RESOLVED", "Done.")])

    def _call(self, run, attempt):
        world, accounts, settings = self.world, self.journal.accounts, run.status.resolved
        account, now, id = accounts.by_uid[run.meta.uid], world.now(), str(next(self._ids))
        answer, drafts = open_call(
            account, Opening(id, "a model", {}, _DEMAND, attempt=attempt), run.controls.budget, now, now + DAY
        )
        if isinstance(answer, Hold):
            objections = [Objection("rm", "Forbidden.", aborts=True)] if settings.tools and world.chance(0.2) else []
            conduct = Conduct(objections, {Track.ANSWERS: world.choice("ab")}, settings.stuck)
            drafts += close_call(account, Closing(id, Outcome.ANSWERED, Usage(10, 1), conduct=conduct), now)
        if account.halt:
            self._halted_at.setdefault(run.meta.uid, world.loop.time())
        accounts.book(run.ref, drafts)

    def _written(self, kind, raw, gone):
        if kind != RUNS or uid_of(raw) not in self.journal.accounts.by_uid:
            return
        status, name = Run.of(raw).status, raw["metadata"]["name"]
        turns = self.journal.accounts.by_uid[uid_of(raw)].spent.turns
        self.world.require(not status.usage or status.usage.turns <= turns, f"{name} shows turns that it never took")
        if (halted_at := self._halted_at.get(uid_of(raw))) is not None and status.phase == "Succeeded":
            # Only a controller that could not read the journal has an excuse.
            self.world.require(self.journal.troubled_at > halted_at - 30, f"{name} succeeded after it was halted")
