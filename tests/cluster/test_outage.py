"""The lease while the operator is down, restarting or behind."""

import time

import pytest

from tests.cluster.harness import STUBBORN, eventually, outcome, seconds_between

pytestmark = pytest.mark.exclusive


def test_the_watchdog_alone_and_the_deadline_alone_end_agents_while_the_operator_is_down(team, operator, without):
    agents = {
        "watchdog": (STUBBORN, without("deadline")),
        "stops-it": ("trap '' TERM; for _ in $(seq 3000); do kill -STOP $PPID; sleep 0.1; done", without("deadline")),
        "deadline": (STUBBORN, without("watchdog")),
    }
    for name, (script, pod) in agents.items():
        team.submit(script, name=name, lease={"duration": 15}, pod=pod)
    for name in agents:
        team.reaches("Working", name)
    eventually(lambda: team.pod("deadline").spec.activeDeadlineSeconds < 60, "the deadline to be tightened")

    with operator.down():
        assert all(team.processes(name) for name in agents)
        eventually(lambda: not any(map(team.processes, agents)), "the agents to die")
        assert {team.run(name).status.reason for name in agents} == {"Working"}

    assert {outcome(team.ends(name)) for name in agents} == {"Aborted/LeaseExpired"}
    assert team.lifetime("watchdog") in (15, 16)
    assert team.lifetime("stops-it") in (15, 16)
    assert 20 <= team.lifetime("deadline") <= 30


def test_a_restart_in_mid_lease_moves_no_deadline(team, operator, without):
    team.submit(STUBBORN, lease={"duration": 25})
    team.submit(STUBBORN, name="bare", lease={"duration": 25}, pod=without("watchdog"))
    expires_at = team.reaches("Working", "bare").status.lease.expiresAt
    team.reaches("Working")
    with operator.down():
        time.sleep(5)

    assert (outcome(team.ends()), team.lifetime() in (25, 26)) == ("Aborted/LeaseExpired", True)
    bare = team.ends("bare")
    assert outcome(bare) == "Aborted/LeaseExpired"
    assert 0 < seconds_between(expires_at, bare.status.stop.at) < 5


def test_short_runs_that_end_while_the_operator_is_frozen_keep_their_success(team, operator):
    names = [f"short-{index}" for index in range(12)]
    for name in names:
        team.submit("sleep 1", name=name, lease={"duration": 5})
    eventually(lambda: len(team.list("events", "fieldSelector=reason=Scheduled")) == len(names), "pods to be placed")

    # On waking, its timers are overdue and its cache says that the agents are still at work.
    operator.signal("STOP")
    try:
        eventually(lambda: all(pod.status.phase == "Succeeded" for pod in team.list("pods")), "the agents to end")
        time.sleep(9)
    finally:
        operator.signal("CONT")

    assert {outcome(team.ends(name)) for name in names} == {"Succeeded/Completed"}
    assert team.list("pods") == []


def test_two_controllers_start_each_agent_once(team, operator):
    names = [f"once-{index}" for index in range(10)]
    operator.patch("deployments", "tenure", spec={"replicas": 2})
    try:
        eventually(lambda: operator.get("deployments", "tenure").status.readyReplicas == 2, "a second controller")
        for name in names:
            team.submit("true", name=name)
        assert {outcome(team.ends(name)) for name in names} == {"Succeeded/Completed"}
    finally:
        operator.patch("deployments", "tenure", spec={"replicas": 1})
        eventually(lambda: len(operator.pods()) == 1, "the second controller to go")

    assert [entry.type for entry in team.history(names[0])].count("RUN_COMPLETED") == 1
    placed = team.list("events", "fieldSelector=reason=Scheduled")
    assert sorted(event.involvedObject.name for event in placed) == [team.run(name).status.podName for name in names]
    eventually(lambda: not team.list("pods"), "the spare pods to go")
