"""What the gateway has booked for a run, and what follows from it: a stop, a wait, and the figures in the status."""

from tenure.api.budget import Budget, OnExceed, UsageStatus
from tenure.api.reasons import Reason
from tenure.api.settings import Settings
from tenure.api.status import RunStatus, Stop
from tenure.api.units import SECOND
from tenure.lifecycle.plan import Plan
from tenure.rules.amounts import Amount
from tenure.rules.budget import reached, shortfall

HALTS = (Reason.POLICY_VIOLATION, Reason.STUCK_LOOP)
REFUSALS = (*HALTS, Reason.BUDGET_EXCEEDED, Reason.WAITING_FOR_BUDGET)

_MIRROR_EVERY = 5 * SECOND


def halted(plan: Plan, settings: Settings) -> Stop | None:
    halt = plan.seen.standing.halt if plan.seen.standing else None
    return plan.stop(halt.reason, halt.message) if halt else None


def budget_exceeded(plan: Plan, settings: Settings) -> Stop | None:
    stop = budget_spent(plan)
    return stop if stop and stop.reason is Reason.BUDGET_EXCEEDED else None


def budget_spent(plan: Plan) -> Stop | None:
    """It goes by the live budget, so raising or removing a cap lifts it."""
    budget = plan.seen.run.controls.budget
    if budget is None or not (words := shortfall(_needs(plan), budget)):
        return None
    reason = Reason.BUDGET_EXCEEDED if budget.on_exceed is OnExceed.ABORT else Reason.WAITING_FOR_BUDGET
    return plan.stop(reason, f"The budget is spent: {words}")


def wait_for_budget(plan: Plan, spent: Stop) -> None:
    plan.wait(Reason.WAITING_FOR_BUDGET, f"{spent.message}. Raise or remove the cap, and the run goes on.")
    plan.record(ticket=None, waiting_for=None)


def mirror(plan: Plan) -> None:
    """Last in a pass, so that the figures can ride along with any other change."""
    run, standing, old = plan.seen.run, plan.seen.standing, plan.status.usage
    spent = Amount.of(old) if old else Amount()
    if standing and standing.spent.turns >= spent.turns:  # else another controller has seen more
        spent = standing.spent
    budget, needs = run.controls.budget, _needs(plan)
    if run.status.finished:
        alerted, lacking = bool(old and old.alerted), old.needs if old else None
    else:
        alerted = bool(budget and reached(spent, budget, budget.alert_at_percent))
        lacking = needs.to_spend() if needs and shortfall(needs, budget) else None
    since = old or UsageStatus(as_of=plan.status.started_at or plan.seen.now)
    new = since.but(**dict(spent.to_spend()), needs=lacking, alerted=alerted)
    if new == since:
        return
    urgent = plan.status != run.status or not plan.status.live or alerted != since.alerted
    if urgent or plan.has_come(since.as_of + _MIRROR_EVERY):
        plan.record(usage=new.but(as_of=plan.seen.now))


def new_alert(budget: Budget | None, before: RunStatus, after: RunStatus) -> str | None:
    if not (budget and after.usage and after.usage.alerted) or (before.usage and before.usage.alerted):
        return None
    return f"{reached(Amount.of(after.usage), budget, budget.alert_at_percent)}."


def _needs(plan: Plan) -> Amount | None:
    if plan.seen.standing:
        return plan.seen.standing.needs
    usage = plan.status.usage
    return Amount.of(usage.needs) if usage and usage.needs else None
