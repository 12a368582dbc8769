"""Hooks: their order, their own leases, and cleanup after every kind of end."""

import pytest

from tests.cluster.harness import (
    HANG,
    PYTHON,
    condition,
    eventually,
    hook,
    hook_logs,
    lease_used,
    outcome,
    read_on_node,
)

ROLLBACK = {"cleanup": hook("echo rolled back after $TENURE_REASON")}


def test_hooks_run_in_order_on_the_workspace_and_off_the_lease(team):
    team.create("secrets", "admin", stringData={"KEY": "secret"})
    hooks = {name: hook(f"sleep 1; echo {name} $KEY >>trail; cat trail") for name in ("setup", "verify", "collect")}
    report = "import os; print(*open('trail').read().split(), os.environ['TENURE_REASON'], os.environ['KEY'])"
    hooks["cleanup"] = {
        "image": PYTHON,
        "command": ["python", "-c", report],
        "envFrom": [{"secretRef": {"name": "admin"}}],
    }
    team.submit("echo agent $KEY >>trail", hooks=hooks)
    run = team.ends()
    assert (outcome(run), lease_used(run) < 3) == ("Succeeded/Completed", True)
    assert hook_logs(run)["cleanup"] == "setup agent verify collect Completed secret\n"
    assert [each.outcome for each in run.status.hooks] == ["Succeeded"] * 4
    assert (team.pods(), team.list("persistentvolumeclaims")) == ([], [])


@pytest.mark.parametrize(("name", "expected", "attempts"), [("setup", "SetupFailed", 0), ("verify", "VerifyFailed", 1)])
def test_a_failed_setup_or_verify_fails_the_run_and_cleanup_follows(team, name, expected, attempts):
    team.submit("true", hooks={name: hook("echo no good; exit 4")} | ROLLBACK)
    run = team.ends()
    assert (outcome(run), len(run.status.attempts)) == (f"Failed/{expected}", attempts)
    assert run.status.message == f"The {name} hook exited with code 4."
    assert hook_logs(run) == {name: "no good\n", "cleanup": f"rolled back after {expected}\n"}


def test_a_hook_that_hangs_is_recorded_and_blocks_nothing_after_it(team):
    hooks = {"collect": hook("trap '' TERM; sleep 300", timeout=2)} | ROLLBACK
    team.submit("true", hooks=hooks, locks=[{"name": "db"}])
    run = team.ends(cleanup="HookFailed")
    assert outcome(run) == "Succeeded/Completed"
    assert [each.outcome for each in run.status.hooks] == ["Failed", "Succeeded"]
    assert "hooks.collect.timeout of 2s ran out" in condition(run, "CleanedUp").message
    assert (team.pods(), team.list("persistentvolumeclaims"), team.holders(), team.processes()) == ([], [], [], 0)


@pytest.mark.parametrize("reason", ["LeaseExpired", "Cancelled", "Evicted"])
def test_cleanup_runs_after_a_forced_end(team, reason):
    team.submit(HANG, hooks=ROLLBACK, lease={"duration": 2 if reason == "LeaseExpired" else 120})
    if reason == "Cancelled":
        team.reaches("Working")
        team.desire("Cancelled")
    elif reason == "Evicted":
        team.evict(team.reaches("Working").status.podName)
    assert hook_logs(team.ends()) == {"cleanup": f"rolled back after {reason}\n"}


@pytest.mark.parametrize("cascade", ["background", "foreground"])
def test_cleanup_runs_on_the_workspace_before_a_deleted_run_goes(team, cascade):
    workspace = {"retain": "Always", "retainFor": "5m"}
    team.submit("echo ready; sleep 300", hooks={"cleanup": hook("echo $TENURE_REASON >undone")}, workspace=workspace)
    team.says("ready")
    volume = team.volume_dir()
    team.kubectl("delete", "agentrun/run", f"--cascade={cascade}", "--timeout=90s")
    assert (read_on_node(f"{volume}/workspace/undone"), team.pods()) == ("Deleted\n", [])


def test_a_cleanup_hook_that_is_evicted_runs_again(team):
    team.submit("true", workspace={}, hooks={"cleanup": hook("[ -e tried ] && exit; touch tried; sleep 300")})
    run = team.until(lambda run: run.status.hooks and run.status.hooks[0].sandbox.startedAt, "cleaning up")
    eventually(lambda: read_on_node(f"{team.volume_dir()}/workspace/tried") is not None, "the first try")
    team.evict(run.status.hooks[0].sandbox.podName)
    (record,) = team.ends().status.hooks
    assert (record.outcome, record.tries) == ("Succeeded", 2)


def test_cancelling_stops_a_setup_hook(team):
    team.submit("true", hooks={"setup": hook(HANG)} | ROLLBACK)
    team.until(lambda run: run.status.hooks and run.status.hooks[0].sandbox.startedAt, "setting up")
    assert outcome(team.run()) == "Initialized/SettingUp"
    team.desire("Cancelled")
    run = team.ends()
    assert (outcome(run), run.status.attempts) == ("Aborted/Cancelled", [])
    assert hook_logs(run)["cleanup"] == "rolled back after Cancelled\n"
