"""Cancelling and deleting, and pods that something else takes away."""

import time

import pytest

from tests.cluster.harness import HANG, STUBBORN, eventually, outcome
from tests.cluster.test_start import SECRET_VOLUME

PHASES = [
    pytest.param({"pod": {"serviceAccountName": "absent"}}, "ConfigMissing", id="no pod"),
    pytest.param({"pod": {"nodeSelector": {"test/nowhere": "true"}}}, "Unschedulable", id="no node"),
    pytest.param({"image": "localhost/absent:1"}, "ImageUnavailable", id="no image"),
    pytest.param(SECRET_VOLUME, "ConfigMissing", id="no volume"),
    pytest.param({}, "Working", id="at work"),
]


@pytest.mark.parametrize(("spec", "reason"), PHASES)
def test_cancelling_works_in_every_phase_any_number_of_times(team, spec, reason):
    team.submit(STUBBORN, **spec)
    team.reaches(reason)
    team.desire("Cancelled")
    team.desire("Cancelled")
    run = team.ends()
    assert (outcome(run), run.status.stop.reason, team.processes()) == ("Aborted/Cancelled", "Cancelled", 0)
    sealed = team.sealed()
    assert team.desire("Cancelled").status == sealed.status


@pytest.mark.parametrize(("spec", "reason"), PHASES)
def test_deleting_works_in_every_phase_and_leaves_nothing(team, spec, reason):
    team.submit(STUBBORN, **spec)
    team.reaches(reason)
    team.delete("agentruns", "run")
    team.kubectl("delete", "agentrun/run", "--ignore-not-found", "--timeout=60s")
    assert (team.run(), team.pods(), team.processes()) == ({}, [], 0)
    eventually(lambda: team.events()[-1].reason == "Deleted", "the last event")


@pytest.mark.parametrize("cascade", ["background", "foreground", "orphan"])
@pytest.mark.parametrize("script", [pytest.param(STUBBORN, id="live"), pytest.param("true", id="finished")])
def test_every_kind_of_deletion_removes_the_pod(team, script, cascade):
    team.submit(script)
    team.ends() if script == "true" else team.reaches("Working")
    team.kubectl("delete", "agentrun/run", f"--cascade={cascade}", "--timeout=90s")
    assert team.processes() == 0
    eventually(lambda: not team.pods(), "the pod to go")


def test_a_run_that_is_cancelled_from_the_start_makes_no_pod(team):
    team.submit("true", desiredState="Cancelled")
    assert (outcome(team.ends()), team.pods()) == ("Aborted/Cancelled", [])


def test_a_cancelled_agent_gets_its_grace_and_keeps_its_logs(team):
    team.submit("trap 'sleep 3; echo saved; exit 0' TERM; echo ready; sleep 300 & wait", lease={"grace": "20s"})
    team.says("ready")
    team.desire("Cancelled")
    assert outcome(team.ends()) == "Aborted/Cancelled"
    assert team.logs() == "ready\nsaved\n"


def test_cancelling_a_finished_run_changes_no_outcome(team):
    team.submit("true")
    team.ends()
    team.desire("Cancelled")
    assert outcome(team.until(lambda run: run.status.observedGeneration == 2, "seen again")) == "Succeeded/Completed"


@pytest.mark.parametrize("how", ["delete", "force", "evict"])
def test_a_pod_that_is_taken_away_ends_its_run_only_once_it_is_dead(team, how):
    team.submit(STUBBORN, lease={"grace": "2s"})
    pod = team.reaches("Working").status.podName
    if how == "evict":
        team.evict(pod)
    else:
        team.delete("pods", pod, gracePeriodSeconds=0 if how == "force" else None)
    run = team.until(lambda run: run.status.finishedAt, "final")
    assert (outcome(run), team.processes()) == ("Failed/Evicted", 0)
    eventually(lambda: not team.pods(), "the pod to go")


def test_a_silent_node_is_no_proof_of_death_until_it_is_out_of_service(team, cluster, silent_node):
    node, placement = silent_node
    team.submit(HANG, pod=placement)
    eventually(lambda: team.run().status.podName and team.pod().spec.nodeName, "the pod to be placed")
    team.desire("Cancelled")
    eventually(lambda: team.pod().metadata.deletionTimestamp, "the pod to be deleted")
    time.sleep(2)
    assert not team.run().status.finishedAt

    cluster.patch("nodes", node, spec={"taints": [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]})
    assert outcome(team.ends()) == "Aborted/Cancelled"
    eventually(lambda: not team.pods(), "the pod to go")


def test_a_run_whose_finalizer_is_stripped_still_takes_its_pod_along(team):
    team.submit(STUBBORN, lease={"grace": "5s"})
    team.reaches("Working")
    team.delete("agentruns", "run")
    team.patch("agentruns", "run", metadata={"finalizers": None})
    eventually(lambda: not team.pods() and not team.processes(), "the pod and its processes to go")


def test_a_finished_run_goes_after_its_ttl_unless_git_would_bring_it_back(team):
    flux = {"labels": {"kustomize.toolkit.fluxcd.io/name": "agents"}}
    team.submit("true", name="from-git", metadata=flux, ttlAfterFinished=0)
    team.ends("from-git")
    team.submit("true")
    team.ends()
    team.patch("agentruns", "run", spec={"ttlAfterFinished": "3s"})
    team.is_gone()
    eventually(lambda: not team.pods(), "the pod to go")
    assert team.run("from-git")


def test_a_copy_of_a_started_run_does_not_run(team):
    team.submit("true")
    original = team.ends()
    team.delete("agentruns", "run")
    team.is_gone()
    team.create("agentruns", "run", metadata={"annotations": original.metadata.annotations}, spec=original.spec)
    assert outcome(team.ends()) == "Failed/Restored"
    eventually(lambda: not team.pods(), "the original's pod to go")
