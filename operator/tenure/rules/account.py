"""A run's account: what it has spent, what its open calls hold, and whether another call may go.

What is spent and what is held never pass a cap together. The journal makes each change in one transaction.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

from tenure.api.budget import Budget
from tenure.api.reasons import Reason
from tenure.api.units import MINUTE
from tenure.dialects.call import Usage
from tenure.rules.amounts import Amount
from tenure.rules.budget import Demand, fits, output_that_fits, reached, shortfall
from tenure.rules.stuck import Streaks


@dataclass(slots=True)
class Hold:
    """What an open call is charged if its usage never arrives. It lapses unless its gateway renews it."""

    number: int
    amount: Amount
    output_limit: int
    lapses_at: datetime


@dataclass(frozen=True, slots=True)
class Halt:
    reason: Reason
    message: str


@dataclass(slots=True)
class Tally:
    """The detail behind what is spent. Tokens charged for want of a count are in `estimated_tokens` alone."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    estimated_tokens: int = 0
    tool_calls: int = 0


@dataclass(slots=True)
class Account:
    spent: Amount = field(default_factory=Amount)
    tally: Tally = field(default_factory=Tally)
    calls: int = 0  # of both kinds, to number them
    holds: dict[str, Hold] = field(default_factory=dict)
    # Set by a call that did not fit. Until the budget covers it no other goes either, however small.
    needs: Amount | None = None
    next_call_at: datetime | None = None  # while throttled
    halt: Halt | None = None  # for good
    streaks: Streaks = field(default_factory=dict)

    @property
    def held(self) -> Amount:
        amounts = [hold.amount for hold in self.holds.values()]
        return Amount(sum(a.turns for a in amounts), sum(a.tokens for a in amounts), sum(a.cost for a in amounts))


@dataclass(frozen=True, slots=True)
class Wait:
    """Until then, or without a time until another call has been settled."""

    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Shortfall:
    message: str


Admission: TypeAlias = Hold | Wait | Shortfall | Halt


def admit(account: Account, budget: Budget | None, demand: Demand, now: datetime, lapses_at: datetime) -> Admission:
    """Decides on a model call. The caller puts a hold into the account."""
    if words := shortfall(account.needs, budget):
        return Shortfall(words)
    account.needs = None
    spent, held = account.spent, account.held
    least = spent + demand.at(demand.least_output)
    if words := shortfall(least, budget):
        if held.turns:
            return Wait()  # Stopping the run now would waste calls that are paid for.
        account.needs = least
        return Shortfall(words)

    # By what is spent alone: holds mostly come back, and are no reason to cut an answer short.
    output_limit = output_that_fits(spent, budget, demand)
    amount = demand.at(output_limit)
    if not fits(spent + held + amount, budget):
        return Wait()
    if budget and budget.throttle and reached(spent + Amount(held.turns), budget, budget.throttle.at_percent):
        if account.next_call_at and now < account.next_call_at:
            return Wait(account.next_call_at)
        account.next_call_at = now + MINUTE / budget.throttle.calls_per_minute
    else:
        account.next_call_at = None
    return Hold(account.calls + 1, amount, output_limit, lapses_at)


def charge(account: Account, hold: Hold, usage: Usage | None, cost: int) -> Amount:
    """Books a call that has left, in full if its usage is unknown."""
    tally = account.tally
    if not hold.amount.turns:
        tally.tool_calls += 1
    if usage is None:
        amount = hold.amount
        tally.estimated_tokens += amount.tokens
    else:
        amount = Amount(hold.amount.turns, usage.tokens, cost)
        tally.input_tokens += usage.input
        tally.cached_tokens += usage.cached
        tally.output_tokens += usage.output
        tally.reasoning_tokens += usage.reasoning
    account.spent += amount
    return amount
