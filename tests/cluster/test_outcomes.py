"""How agents end by themselves, and what the status then says."""

import pytest

from tests.cluster.harness import PYTHON, condition, eventually, lease_used, outcome


def test_a_success_is_told_in_status_conditions_events_and_logs(team):
    team.submit("echo working; sleep 3")
    team.kubectl("wait", "agentrun/run", "--for=condition=Finished", "--timeout=90s")
    assert outcome(team.run()) == "Succeeded/Completed"

    run = team.ends()
    assert (run.status.exitCode, run.status.attempt, run.status.observedGeneration) == (0, 1, 1)
    assert 3 <= lease_used(run) < 30
    assert {each.type for each in run.status.conditions if each.status == "True"} == {
        "Admitted",
        "Finished",
        "Ready",
        "CleanedUp",
    }
    assert team.logs() == "working\n"
    eventually(lambda: team.events()[-1].reason == "Completed", "the last event")
    assert team.events()[0].reason == "Starting"
    header, row = (line.split() for line in team.kubectl("get", "agentruns").stdout.splitlines())
    assert header == ["NAME", "PHASE", "REASON", "LEASE", "AGE"]
    assert row[:4] == ["run", "Succeeded", "Completed", "120s"]


def test_an_agent_that_orphans_and_kills_200_processes_leaves_no_zombies_and_keeps_its_exit_code(team, operator):
    reaped = operator.metric("tenure_processes_reaped_total")
    team.submit("""
        orphans=$(for _ in $(seq 200); do sleep 300 >/dev/null & echo $!; done)
        kill -9 $orphans
        for pid in $orphans; do while [ -e /proc/$pid ]; do sleep 0.1; done; done
        echo zombies: $(grep -l '^State:.Z' /proc/[0-9]*/status | wc -l)
        exit 7
    """)
    run = team.ends()
    assert (outcome(run), run.status.exitCode) == ("Failed/Error", 7)
    assert condition(run, "Stalled").status == "True"
    assert team.logs() == "zombies: 0\n"
    assert operator.metric("tenure_processes_reaped_total") >= reaped + 200
    assert operator.metric("tenure_runs_finished_total", phase="Failed", reason="Error") >= 1
    assert operator.metric("tenure_runs", phase="Failed", reason="Error") >= 1


def test_an_agent_past_its_memory_limit_is_oom_killed(team):
    hog = ["python", "-c", "import time; time.sleep(1); hoard = b'x' * (256 << 20)"]
    team.submit(image=PYTHON, command=hog, resources={"limits": {"memory": "64Mi"}})
    assert outcome(team.ends()) == "Failed/OOMKilled"


def test_exit_code_137_alone_is_no_oom_kill_and_no_expiry(team):
    team.submit("exit 137")
    assert outcome(team.ends()) == "Failed/Error"


def test_a_forged_report_cannot_make_a_success(team):
    team.submit("""
        now=$(date +%s)000
        echo '{"cause":"exit","exitCode":0,"startedAt":'$now',"stoppedAt":'$now',"endedAt":'$now'}' \\
            >/dev/termination-log
        kill -9 $PPID; sleep 300
    """)
    run = team.ends()
    assert (outcome(run), run.status.exitCode) == ("Failed/Error", 137)
    assert team.processes() == 0


@pytest.mark.parametrize(
    ("command", "expected"),
    [(["/echo", "hello"], "Succeeded/Completed"), (["/sleep", "300"], "Aborted/LeaseExpired")],
)
def test_an_image_needs_no_shell_and_no_libc(team, command, expected):
    team.submit(image="localhost/shell-less:local", command=command, lease={"duration": 2})
    assert outcome(team.ends()) == expected


def test_the_longest_name_works(team):
    name = ".".join(["a" * 47, "b" * 63, "c" * 63, "d" * 63, "e" * 13])
    team.submit("echo $TENURE_RUN", name=name)
    assert outcome(team.ends(name)) == "Succeeded/Completed"
    assert team.logs(name) == f"{name}\n"
    eventually(lambda: team.events(name), "an event")
