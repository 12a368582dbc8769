"""Locks: one holder at a time, in order of arrival, whatever happens to the holder."""

from itertools import pairwise

import pytest

from tests.cluster.harness import HANG, STUBBORN, eventually, hook, outcome, seconds_between

DB = [{"name": "db"}]


def assert_one_after_another(runs):
    for earlier, later in pairwise(runs):
        ends = [each.endedAt for each in (*earlier.status.attempts, *(hook.sandbox for hook in earlier.status.hooks))]
        assert earlier.status.fence < later.status.fence
        assert seconds_between(max(ends), later.status.startedAt) > 0


def hold_and_wait(team, **holder):
    """The holder ignores SIGTERM through a long grace, which is where an early hand-over would show."""
    team.submit(STUBBORN, name="holder", locks=DB, lease={"grace": "6s"}, **holder)
    team.reaches("Working", "holder")
    team.submit(HANG, name="waiter", locks=DB)
    team.reaches("WaitingForLock", "waiter")


def assert_no_overlap(team):
    eventually(lambda: team.pods("waiter"), "the waiter to get a pod")
    assert team.processes("holder") == 0
    team.reaches("Working", "waiter")
    assert team.holders() == ["waiter"]


def test_waiters_name_the_holder_and_follow_in_order_after_its_cleanup(team, operator):
    waits = operator.metric("tenure_lock_wait_seconds_count")
    names = ["holder", "c", "b", "a"]
    team.submit(HANG, name="holder", locks=DB, hooks={"cleanup": hook("sleep 2")})
    for name in names[1:]:
        team.submit("echo $TENURE_FENCE", name=name, locks=DB)
    team.reaches("Working", "holder")
    waiter = team.until(lambda run: run.status.waitingFor, "waiting", "a")
    assert (outcome(waiter), waiter.status.message) == ("Created/WaitingForLock", "Lock db is held by run holder.")
    assert team.pods("a") == []

    team.desire("Cancelled", "holder")
    runs = [team.ends(name) for name in names]
    assert_one_after_another(runs)
    assert team.logs("a") == f"{runs[-1].status.fence}\n"
    assert (team.holders(), operator.metric("tenure_lock_wait_seconds_count") >= waits + 4) == ([], True)


def test_opposite_orders_do_not_deadlock_and_other_locks_are_not_held_up(team, other_team):
    both = [{"name": "x"}, {"name": "y"}]
    team.submit(HANG, name="holder", locks=both[:1])
    team.submit("true", name="xy", locks=both)
    team.submit("true", name="yx", locks=both[::-1])
    team.submit("true", name="z", locks=[{"name": "z"}])
    other_team.submit("true", locks=both)
    assert outcome(team.ends("z")) == outcome(other_team.ends()) == "Succeeded/Completed"
    assert team.holders() == ["holder"]
    team.desire("Cancelled", "holder")
    assert_one_after_another([team.ends("xy"), team.ends("yx")])


def test_a_force_deleted_pod_does_not_free_the_lock_while_it_lives(team):
    hold_and_wait(team)
    team.delete("pods", team.run("holder").status.podName, gracePeriodSeconds=0)
    assert_no_overlap(team)


@pytest.mark.parametrize("stripped", [False, True])
def test_the_waiter_starts_once_a_deleted_holder_is_dead(team, stripped):
    hold_and_wait(team, workspace={})
    if stripped:
        team.delete("agentruns", "holder")
        team.patch("agentruns", "holder", metadata={"finalizers": None})
    else:
        team.kubectl("delete", "agentrun/holder", "--wait=false")
    assert_no_overlap(team)
    eventually(lambda: not team.pods("holder") and not team.list("persistentvolumeclaims"), "the holder's things to go")


def test_a_deleted_ledger_is_rebuilt_and_fences_still_grow(team, operator):
    hold_and_wait(team)
    operator.delete("lockledgers", team.namespace)
    eventually(lambda: team.holders() == ["holder"], "the ledger to be rebuilt")
    team.desire("Cancelled", "holder")
    assert_no_overlap(team)
    assert team.run("waiter").status.fence > team.run("holder").status.fence
