"""One pass over one run: from what is seen now to the next status, the actions, and when to look again.

A pass can be repeated or cut off anywhere. That is safe because anything that cannot be undone, such as letting
a pod start or letting go of a dead one, is asked for only once the status that allows it has been written.
"""

from tenure.api.reasons import Reason
from tenure.lifecycle import attempt, stop, teardown
from tenure.lifecycle.plan import Decision, Plan
from tenure.lifecycle.resolve import RejectedError, resolve
from tenure.lifecycle.snapshot import Snapshot


def decide(seen: Snapshot) -> Decision:
    plan = Plan(seen, seen.run.status)
    if seen.run.status.finished:
        teardown.clean_up(plan)
    else:
        teardown.let_go_of_spare_pods(plan)
        _advance(plan)
    return plan.decision()


def _advance(plan: Plan) -> None:
    run = plan.seen.run
    if run.first_uid not in (None, run.meta.uid):
        plan.finish(
            Reason.RESTORED,
            f"This is a copy of a run that has already started (UID {run.first_uid}), so it does not run again. "
            "To run it anew, create it without the annotation tenure.dev/first-uid.",
        )
        return
    try:
        settings = plan.status.resolved or resolve(run.spec, plan.seen.architecture)
    except RejectedError as error:
        plan.finish(Reason.REJECTED, str(error))
        return
    plan.record(resolved=settings)

    wanted = stop.reason_to_end_run(plan, settings)
    if live := plan.status.live_attempt:
        attempt.follow(plan, settings, live, wanted)
    elif wanted:
        plan.record(stop=wanted)
        plan.finish(wanted.reason, f"{wanted.message}.")
    else:
        attempt.begin(plan, settings)
