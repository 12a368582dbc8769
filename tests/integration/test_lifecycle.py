"""Runs from start to end, with the real watchdog."""

from tests.cluster.harness import BUSYBOX, eventually, hook, hook_logs, outcome
from tests.integration.harness import HANG, STUBBORN

CLAIMS = "persistentvolumeclaims"


def test_a_run_succeeds_between_its_hooks_and_leaves_nothing(team):
    hooks = {"setup": hook("echo $TENURE_RUN >note"), "verify": hook("cat result"), "cleanup": hook("echo tidy")}
    team.submit('cat note; echo "$TENURE_GOAL" >result', goal="Costs $5 and $(HOME)", hooks=hooks)
    run = team.ends()
    assert (outcome(run), team.logs()) == ("Succeeded/Completed", "run\n")
    assert hook_logs(run) == {"setup": "", "verify": "Costs $5 and $(HOME)\n", "cleanup": "tidy\n"}
    assert (team.pods(), team.list(CLAIMS)) == ([], [])


def test_an_agent_that_ignores_sigterm_is_killed_at_its_lease(team):
    team.submit(STUBBORN, lease={"duration": 1})
    run = team.ends()
    assert (outcome(run), run.status.exitCode, team.processes()) == ("Aborted/LeaseExpired", 137, 0)
    assert [entry.data.signal for entry in team.history() if entry.type == "SIGNAL_SENT"] == ["SIGTERM", "SIGKILL"]


def test_the_lease_holds_while_the_controller_is_dead(team, bed):
    team.submit(f"echo ready; {STUBBORN}", lease={"duration": 4})
    team.says("ready")
    with bed.controller.killed():
        eventually(lambda: not team.processes(), "the watchdog to end the agent")
    assert outcome(team.ends()) == "Aborted/LeaseExpired"


def test_a_cancelled_agent_gets_its_grace_and_keeps_its_logs(team):
    team.submit(f"trap 'sleep 0.5; echo saved; exit 0' TERM; echo ready; {HANG} & wait", lease={"grace": "20s"})
    team.says("ready")
    team.tenure("cancel", "run")
    assert (outcome(team.ends()), team.logs(), team.processes()) == ("Aborted/Cancelled", "ready\nsaved\n", 0)
    sealed = team.sealed()
    assert team.desire("Cancelled").status == sealed.status


def test_a_pause_keeps_the_workspace_and_the_lock_but_no_process(team):
    script = f"test -e note && exec cat note; echo kept >note; echo ready; {HANG}"
    team.submit(script, workspace={}, locks=[{"name": "db"}])
    team.says("ready")
    volume = team.volume_dir()
    team.desire("Paused")
    team.reaches("Requested")
    assert (team.processes(), team.holders()) == (0, ["run"])
    team.desire("Running")
    run = team.ends()
    assert (outcome(run), run.status.attempt, team.logs()) == ("Succeeded/Completed", 2, "kept\n")
    assert (team.holders(), volume.exists()) == ([], False)


def test_the_cli_follows_a_run_and_exits_as_the_agent_did(team):
    script = "for n in $(seq 10); do echo $n; sleep 0.1; done; seq 11 500; exit 7"
    done = team.tenure("run", "run", "--image", BUSYBOX, "--", "sh", "-c", script, check=False)
    assert (done.returncode, done.stdout.split()) == (7, [str(number) for number in range(1, 501)])
    assert "Failed/Error" in done.stderr
