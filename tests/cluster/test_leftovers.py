"""Nothing is left behind: not by a crashing operator, stripped finalizers, a namespace's deletion or an uninstall."""

import random
import time
from collections import Counter

import pytest

from tests.cluster.harness import (
    BUSYBOX,
    HANG,
    ROOT,
    STUBBORN,
    SYSTEM,
    eventually,
    exists_on_node,
    hook,
    hook_logs,
    is_settled,
    outcome,
    shell,
)
from tests.cluster.test_locks import DB, assert_one_after_another

CLAIMS = "persistentvolumeclaims"
ROLLBACK = {"cleanup": hook("echo $TENURE_REASON")}


def populate(team):
    """A run at work, a paused one and one in line."""
    team.submit(STUBBORN, name="working", workspace={}, locks=DB, hooks=ROLLBACK)
    team.submit(HANG, name="paused", workspace={}, locks=[{"name": "other"}])
    team.reaches("Working", "paused")
    team.desire("Paused", "paused")
    team.submit(HANG, name="waiting", locks=DB)
    for name, reason in (("working", "Working"), ("paused", "Requested"), ("waiting", "WaitingForLock")):
        team.reaches(reason, name)
    return [team.volume_dir(name) for name in ("working", "paused")]


def make_look_alikes(team):
    """A pod and a claim with all the marks of a run that does not exist."""
    labels = {"tenure.dev/run": "gone", "tenure.dev/run-uid": "0-0", "app.kubernetes.io/managed-by": "tenure"}
    metadata = {
        "labels": labels,
        "annotations": {"tenure.dev/run": "gone", "tenure.dev/expires-at": "2020-01-01T00:00:00Z"},
    }
    container = {"name": "agent", "image": BUSYBOX, "command": ["sleep", "300"]}
    container["securityContext"] = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    pod = {"containers": [container], "schedulingGates": [{"name": "tenure.dev/recorded"}]}
    pod["securityContext"] = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}, "storageClassName": ""}
    team.create("pods", "look-alike", metadata=metadata, spec=pod)
    team.create(CLAIMS, "look-alike", metadata=metadata, spec=claim)


def only_look_alikes_remain(team):
    found = [*team.list("pods"), *team.list(CLAIMS)]
    return [(each.metadata.name, each.metadata.get("deletionTimestamp")) for each in found] == [
        ("look-alike", None)
    ] * 2


def test_deleting_a_namespace_finishes_and_leaves_nothing(team, cluster):
    volumes = populate(team)
    cluster.delete("namespaces", team.namespace)
    eventually(lambda: not cluster.get("namespaces", team.namespace), "the namespace to go", patience=150)
    assert (team.processes("working"), team.processes("waiting"), team.holders()) == (0, 0, [])
    eventually(lambda: not any(map(exists_on_node, volumes)), "the volumes to go")


@pytest.mark.exclusive
def test_the_sweeper_reaps_what_runs_left_while_the_operator_was_down(team, operator):
    volumes = populate(team)
    make_look_alikes(team)
    with operator.down():
        for name in ("working", "paused"):
            team.patch("agentruns", name, metadata={"finalizers": None})
            team.delete("agentruns", name, propagationPolicy="Background")

    team.reaches("Working", "waiting")
    assert (team.processes("working"), team.holders()) == (0, ["waiting"])
    team.kubectl("delete", "agentrun/waiting", "--timeout=60s")
    eventually(lambda: only_look_alikes_remain(team) and not any(map(exists_on_node, volumes)), "the sweep")
    reaped = {kind: operator.metric("tenure_orphans_reaped_total", kind=kind) for kind in ("Pod", "Claim", "Lock")}
    assert reaped == {"Pod": 1, "Claim": 2, "Lock": 2}
    assert operator.metric("tenure_purge_reliability_ratio") < 1
    eventually(lambda: operator.metric("tenure_journals_sealed_total", complete="false") == 2, "their journals' seals")
    assert operator.metric("tenure_audit_completeness_ratio") < 1


@pytest.mark.exclusive
def test_waiters_follow_one_at_a_time_across_a_restart(team, operator):
    names = ["holder", "second", "first-by-name"]
    for name in names:
        team.submit("sleep 10" if name == "holder" else "sleep 1", name=name, locks=DB)
    team.reaches("Working", "holder")
    with operator.down():
        pass
    runs = [team.ends(name) for name in names]
    assert {outcome(run) for run in runs} == {"Succeeded/Completed"}
    assert_one_after_another(runs)


@pytest.mark.exclusive
def test_helm_uninstall_finishes_leaves_no_agent_alive_and_keeps_the_journal_and_its_key(team, operator):
    key = operator.get("secrets", "tenure-signing-key").metadata.uid
    volumes = populate(team)
    try:
        shell("helm", "uninstall", "tenure", "--namespace", SYSTEM, "--wait")
        runs = team.list("agentruns")
        assert {outcome(run) for run in runs} == {"Aborted/Cancelled"}
        assert [run.metadata.get("finalizers") for run in runs] == [None] * 3
        assert hook_logs(team.run("working")) == {"cleanup": "Cancelled\n"}
        assert (team.processes("working"), team.processes("waiting"), team.list(CLAIMS)) == (0, 0, [])
        assert not team.get("configmaps", "tenure-watchdog")
        eventually(lambda: not any(map(exists_on_node, volumes)), "the volumes to go")
    finally:
        shell(ROOT / "hack/deploy")
    assert operator.get("secrets", "tenure-signing-key").metadata.uid == key
    assert team.history("working")[-1].data.outcome == "Aborted/Cancelled"


# The agent's script, more of the spec, how the run ends, and after how many attempts.
KINDS = {
    "succeeds": ("true", {}, "Succeeded/Completed", 1),
    "fails": ("exit 3", {"workspace": {}}, "Failed/Error", 1),
    "expires": (STUBBORN, {"lease": {"duration": 2}, "workspace": {}, "hooks": ROLLBACK}, "Aborted/LeaseExpired", 1),
    "retries": ("[ $TENURE_ATTEMPT = 2 ]", {"retry": {"backoff": 1, "reasons": ["Error"]}}, "Succeeded/Completed", 2),
    "verified": (
        "cat made",
        {"hooks": {"setup": hook("touch made"), "verify": hook("true")}},
        "Succeeded/Completed",
        1,
    ),
    "locks": ("true", {"locks": DB, "hooks": ROLLBACK}, "Succeeded/Completed", 1),
    "cancelled": (HANG, {"workspace": {}, "hooks": ROLLBACK, "lease": {"duration": "5m"}}, "Aborted/Cancelled", 1),
    "paused": (HANG, {"resume": {"command": ["true"]}, "lease": {"duration": "5m"}}, "Succeeded/Completed", 2),
}


def nudge(team, run):
    """Plays the user who cancels, pauses and resumes."""
    name, reason = run.metadata.name, run.status.reason
    if name.startswith("cancelled") and reason == "Working":
        team.desire("Cancelled", name)
    elif name.startswith("paused") and run.status.attempt == 1 and reason in ("Working", "Requested"):
        team.desire("Paused" if reason == "Working" else "Running", name)


@pytest.mark.exclusive
def test_fifty_mixed_runs_each_end_once_and_leave_nothing_though_the_operator_keeps_being_killed(
    team, operator, cluster
):
    chance = random.Random(50)
    kinds = {f"{kind}-{index}": kind for index, kind in enumerate([*KINDS, *chance.choices(list(KINDS), k=42)])}
    make_look_alikes(team)
    ends, volumes = {name: set() for name in kinds}, set()

    def look():
        runs = team.list("agentruns")
        for run in runs:
            nudge(team, run)
            if run.status.finishedAt:
                ends[run.metadata.name].add((outcome(run), run.status.finishedAt))
        bound = [
            each.spec for each in cluster.list("persistentvolumes") if each.spec.claimRef.namespace == team.namespace
        ]
        volumes.update(each.hostPath.path or each.local.path for each in bound)
        return all(map(is_settled, runs))

    names = list(kinds)
    for batch in (names[start : start + 5] for start in range(0, 50, 5)):
        for name in batch:
            team.submit(KINDS[kinds[name]][0], name=name, **KINDS[kinds[name]][1])
        look()
        time.sleep(chance.uniform(0, 2))
        operator.crash()
    eventually(look, "every run to be cleaned up", patience=240)

    runs = {name: team.ends(name) for name in kinds}
    assert {name: (outcome(run), run.status.attempt) for name, run in runs.items()} == {
        name: KINDS[kind][2:] for name, kind in kinds.items()
    }
    assert {len(seen) for seen in ends.values()} == {1}
    assert all(hook_logs(run)["cleanup"] == f"{run.status.reason}\n" for run in runs.values() if run.spec.hooks.cleanup)
    recorded = [
        each.podName for run in runs.values() for each in (*run.status.attempts, *(h.sandbox for h in run.status.hooks))
    ]
    placed = [event.involvedObject.name for event in team.list("events", "fieldSelector=reason=Scheduled")]
    assert sorted(placed) == sorted(recorded)
    assert_one_after_another([run for name, run in runs.items() if kinds[name] == "locks"])

    assert (team.holders(), [each.metadata.name for each in team.list(CLAIMS)]) == ([], ["look-alike"])
    assert volumes
    eventually(lambda: not any(map(exists_on_node, volumes)), "the volumes to go")
    assert only_look_alikes_remain(team)

    for name in kinds:
        types = Counter(entry.type for entry in team.history(name))
        pods = runs[name].status.podsMade
        assert [types[each] for each in ("POD_CREATED", "SANDBOX_STARTED", "SANDBOX_ENDED", "POD_DELETED")] == [
            pods
        ] * 4
        assert (types["RUN_CREATED"], types["RUN_COMPLETED"] + types["RUN_FAILED"], types["CLEANUP_FINISHED"]) == (
            1,
            1,
            1,
        )
