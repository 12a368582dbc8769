"""Every claim really goes, or is retained and then expires."""

import pytest

from tests.cluster.harness import HANG, eventually, exists_on_node, outcome, read_on_node

CLAIMS = "persistentvolumeclaims"


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("exit 0", "Succeeded/Completed"), ("exit 1", "Failed/Error"), (HANG, "Aborted/LeaseExpired")],
)
def test_the_claim_and_its_volume_go_though_the_run_is_kept(team, ending, expected):
    team.submit(f"ls -A; echo last line; sleep 5; {ending}", workspace={"size": "10Mi"}, lease={"duration": 8})
    team.reaches("Working")
    volume = team.volume_dir()
    assert exists_on_node(volume)
    run = team.ends()
    assert (outcome(run), run.status.attempts[0].log) == (expected, "last line\n")
    assert team.list(CLAIMS) == []
    eventually(lambda: not exists_on_node(volume), "the volume's directory to go")


@pytest.mark.parametrize("run_is_deleted", [False, True])
def test_a_retained_workspace_stays_until_it_expires(team, run_is_deleted):
    team.submit("echo clue >evidence; exit 1", workspace={"retain": "UnlessSucceeded", "retainFor": "15s"})
    run = team.ends()
    volume = team.volume_dir()
    if run_is_deleted:
        team.kubectl("delete", "agentrun/run")
    (claim,) = team.list(CLAIMS)
    assert claim.metadata.annotations["tenure.dev/expires-at"] == run.status.workspace.retainedUntil
    assert read_on_node(f"{volume}/workspace/evidence") == "clue\n"
    eventually(lambda: not team.list(CLAIMS) and not exists_on_node(volume), "the workspace to expire")


def test_a_full_storage_quota_queues_the_run_until_another_has_ended(team):
    team.create("resourcequotas", "one", spec={"hard": {CLAIMS: "1"}})
    eventually(lambda: team.get("resourcequotas", "one").status.used, "the quota to be counted")
    team.submit(HANG, name="first", workspace={})
    team.reaches("Working", "first")
    team.submit("true", workspace={})
    assert outcome(team.reaches("WaitingForQuota")) == "Created/WaitingForQuota"
    team.desire("Cancelled", "first")
    assert outcome(team.ends()) == "Succeeded/Completed"


def test_a_missing_storage_class_is_pointed_out(team):
    team.submit("true", workspace={"storageClassName": "absent"})
    assert "check its StorageClass" in team.reaches("Unschedulable").status.message
    team.kubectl("delete", "agentrun/run", "--timeout=60s")
    assert team.list(CLAIMS) == []
