"""Pausing, resuming and retrying."""

import time

import pytest

from tests.cluster.harness import HANG, eventually, lease_used, outcome, seconds_between


def test_a_pause_neither_drains_nor_refills_the_lease_and_keeps_workspace_and_home(team):
    resumed = ["sh", "-c", "cat /workspace/note $HOME/note; echo $TENURE_ATTEMPT; sleep 300"]
    script = "echo work >/workspace/note; echo home >$HOME/note; sleep 4; echo ready; sleep 300"
    team.submit(script, lease={"duration": 20}, workspace={}, resume={"command": resumed})
    team.says("ready")
    team.desire("Paused")
    paused = team.reaches("Requested")
    assert (paused.status.phase, team.processes()) == ("Paused", 0)
    assert 4 <= lease_used(paused) < 19
    eventually(lambda: not team.pods(), "the pod to go")

    time.sleep(21 - lease_used(paused))
    assert (outcome(team.run()), team.run().status.lease) == ("Paused/Requested", paused.status.lease)
    team.desire("Running")
    run = team.ends()
    first, second = run.status.attempts
    assert (outcome(run), run.status.lease.used, run.status.get("retries")) == ("Aborted/LeaseExpired", "20s", None)
    assert seconds_between(second.startedAt, second.stop.at) == pytest.approx(20 - lease_used(paused), abs=0.01)
    assert (first.log, second.log) == ("ready\n", "work\nhome\n2\n")


@pytest.mark.parametrize(("timeouts", "reason"), [({"wait": 10}, "WaitTimeout"), ({"total": 20}, "TotalTimeout")])
def test_a_timeout_ends_a_paused_run_when_it_passes(team, timeouts, reason):
    team.submit(HANG, timeouts=timeouts)
    team.reaches("Working")
    team.desire("Paused")
    team.reaches("Requested")
    run = team.ends()
    assert (outcome(run), run.status.attempt) == (f"Aborted/{reason}", 1)


@pytest.mark.parametrize("end", ["cancel", "delete"])
def test_a_paused_run_ends_and_is_cleaned_up_with_no_new_pod(team, end):
    team.submit(HANG, workspace={}, locks=[{"name": "db"}])
    team.reaches("Working")
    team.desire("Paused")
    team.reaches("Requested")
    assert team.holders() == ["run"]
    if end == "cancel":
        team.desire("Cancelled")
        assert outcome(team.ends()) == "Aborted/Cancelled"
    else:
        team.kubectl("delete", "agentrun/run", "--timeout=60s")
    assert (team.pods(), team.list("persistentvolumeclaims"), team.holders()) == ([], [], [])
    assert len(team.list("events", "fieldSelector=reason=Scheduled")) == 1


def test_a_run_can_be_created_paused(team):
    team.submit("true", desiredState="Paused", locks=[{"name": "db"}])
    team.reaches("Requested")
    assert (team.pods(), team.holders()) == ([], [])
    team.desire("Running")
    assert outcome(team.ends()) == "Succeeded/Completed"


def test_attempts_share_the_lease_and_back_off(team):
    team.submit(HANG, lease={"duration": 5, "perAttempt": 2}, retry={"limit": 5, "backoff": "2s"})
    run = team.ends()
    first, second, third = run.status.attempts
    assert (outcome(run), run.status.lease.used, run.status.retries) == ("Aborted/LeaseExpired", "5s", 2)
    assert [(each.lease, each.reason) for each in run.status.attempts] == [
        ("2s", "AttemptTimeout"),
        ("2s", "AttemptTimeout"),
        ("1s", "LeaseExpired"),
    ]
    assert seconds_between(first.endedAt, second.startedAt) >= 1
    assert seconds_between(second.endedAt, third.startedAt) >= 3


def test_an_eviction_is_retried_and_the_agents_own_failure_is_not(team):
    team.submit("[ $TENURE_ATTEMPT = 1 ] && sleep 300; exit 5", retry={"backoff": 0})
    team.evict(team.reaches("Working").status.podName)
    run = team.ends()
    assert [each.reason for each in run.status.attempts] == ["Evicted", "Error"]
    assert (outcome(run), run.status.exitCode) == ("Failed/Error", 5)


def test_a_run_on_a_lost_node_is_retried_only_once_the_node_is_out_of_service(team, cluster, silent_node):
    node, placement = silent_node
    team.submit("true", retry={"backoff": 0}, lease={"duration": "10m"}, pod=placement)
    eventually(lambda: team.run().status.podName and team.pod().spec.nodeName == node, "the pod to be placed")
    time.sleep(2)
    assert team.run().status.attempt == 1

    cluster.patch("nodes", node, spec={"taints": [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]})
    run = team.until(lambda run: run.status.attempt == 2, "retried")
    assert run.status.attempts[0].reason == "NodeLost"
    eventually(lambda: [pod.metadata.name for pod in team.pods()] == [team.run().status.podName], "one pod")
