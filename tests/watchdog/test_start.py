"""Whether the agent starts, and what it starts with."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.watchdog.harness import build, counts, outcome, sh, status_of, unix_ms

AGENT = sh("echo ran")


def refusal(run):
    report = run.report()
    assert outcome(report)[1:] == (125, None)
    assert report["startedAt"] == report["endedAt"] == pytest.approx(unix_ms(), abs=10_000)
    assert counts(report) == {}
    assert run.stdout == ""
    assert run.stderr.startswith("tenure: ")
    return report


def test_it_also_builds_cleanly_with_glibc(tmp_path):
    build(tmp_path / "watchdog", compiler=["gcc"])


def test_a_late_start_is_refused(watchdog):
    assert refusal(watchdog(AGENT, start_by=int(time.time()) - 1))["cause"] == "late"


def test_a_second_start_is_refused(watchdog):
    assert watchdog(AGENT).wait() == 0
    assert refusal(watchdog(AGENT))["cause"] == "repeat"
    assert refusal(watchdog(AGENT, start_by=int(time.time()) - 1))["cause"] == "repeat"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"lease_ms": None}, "--lease-ms is missing"),
        ({"grace_ms": None}, "--grace-ms is missing"),
        ({"start_by": None}, "--start-by is missing"),
        ({"state_dir": None}, "--state-dir is missing"),
        ({"lease_ms": "5s"}, '--lease-ms is "5s", not a whole number'),
        ({"lease_ms": ""}, '--lease-ms is "", not a whole number'),
        ({"lease_ms": 10**30}, "not a whole number from 0 to 1000000000000"),
        ({"grace_ms": -1}, '--grace-ms is "-1"'),
        ({"heartbeat_ms": 0}, '--heartbeat-ms is "0"'),
        ({"fallback_env": "A"}, '--fallback-env is "A", not NAME=VALUE'),
        ({"colour": "red"}, "--colour is not an option"),
        ({"state_dir": "absent"}, 'cannot create "absent/started": No such file or directory'),
        ({"state_dir": "x/" * 3000}, "name too long"),
        ({"command": []}, "COMMAND is missing"),
        ({"fault": "no-timers"}, "cannot create the lease timer: Invalid argument"),
    ],
)
def test_nothing_starts_after_a_failed_set_up(watchdog, options, error):
    assert error in refusal(watchdog(**{"command": AGENT} | options))["error"]


@pytest.mark.parametrize("arguments", [[], ["--"], ["--report"], ["--lease-ms", "--", "true"]])
def test_a_mistake_with_no_report_file_prints_the_usage(binary, arguments):
    result = subprocess.run([binary, *arguments], capture_output=True, text=True)
    assert result.returncode == 125
    assert "usage: watchdog --lease-ms" in result.stderr


@pytest.mark.parametrize(
    ("command", "exit_code", "error"),
    [
        ("no-such-agent", 127, 'cannot run "no-such-agent": No such file or directory'),
        ("./started", 126, 'cannot run "./started": Permission denied'),
    ],
)
def test_a_command_that_cannot_run_is_a_start_error(watchdog, command, exit_code, error):
    run = watchdog([command])
    report = run.report()
    assert outcome(report) == ("start-error", exit_code, None)
    assert report["error"] == error
    assert run.stderr == f"tenure: {error}\n"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        pytest.param(b'a"b\\c', 'a"b\\c', id="quotes"),
        pytest.param(b"a\nb\x1b", "a?b?", id="control characters"),
        pytest.param("é日🙂".encode(), "é日🙂", id="UTF-8"),
        pytest.param(b"\xff\x80\xc3", "???", id="stray bytes"),
        pytest.param(b"\xc0\x80\xed\xa0\x80\xf4\x90\x80\x80", "?" * 9, id="overlong, surrogate, out of range"),
        pytest.param(b'"' * 5000, '"' * 200, id="long"),
        pytest.param("日".encode() * 70, "日" * 66 + "??", id="cut inside a character"),
    ],
)
def test_the_report_is_json_whatever_the_command_is_called(watchdog, name, shown):
    assert watchdog([name]).report()["error"].startswith(f'cannot run "{shown}": ')


def test_the_agent_is_told_its_deadline_and_heartbeat_file(watchdog, tmp_path):
    run = watchdog(sh('echo "$TENURE_DEADLINE"; ls "$TENURE_HEARTBEAT"'), lease_ms=12_345)
    seconds, milliseconds = divmod(run.report()["startedAt"] + 12_345, 1000)
    assert run.stdout.splitlines() == [f"{seconds}.{milliseconds:03}", str(tmp_path / "heartbeat")]


def test_the_agent_inherits_no_blocked_or_ignored_signals(watchdog):
    def disturb_signals():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for number in (signal.SIGTERM, signal.SIGCHLD, signal.SIGRTMAX):
            signal.signal(number, signal.SIG_IGN)

    run = watchdog(["cat", "/proc/self/status"], popen={"preexec_fn": disturb_signals})
    assert outcome(run.report()) == ("exit", 0, 0)
    assert re.findall(r"Sig(?:Blk|Ign):\s(\w+)", run.stdout) == ["0" * 16] * 2


def test_the_agent_inherits_only_the_standard_descriptors(watchdog):
    with Path(os.devnull).open() as extra:
        run = watchdog(sh("ls /proc/$$/fd; true"), popen={"pass_fds": [extra.fileno()]})
    assert run.wait() == 0
    assert run.stdout.split() == ["0", "1", "2"]


def test_the_agent_leads_its_own_process_group(watchdog):
    agent = watchdog(sh("echo $$; exec sleep 20")).read_descendant()
    assert os.getpgid(agent.pid) == agent.pid


@pytest.mark.skipif(os.getuid() != 0, reason="changes the real group")
def test_the_watchdog_is_not_dumpable(watchdog):
    # The /proc files of a process that is not dumpable belong to root's group, whatever its own.
    run = watchdog(sh("echo $$; exec sleep 20"), popen={"group": 65534})
    run.read_descendant()
    assert status_of(run.pid)["Gid"].split()[1] == "65534"
    assert Path(f"/proc/{run.pid}/environ").stat().st_gid == 0


@pytest.mark.parametrize(("image_dir", "expected"), [("/", "/usr"), ("/etc", "/etc")])
def test_the_fallback_directory_is_for_images_that_name_none(watchdog, image_dir, expected):
    run = watchdog(sh("pwd -P"), fallback_dir="/usr", popen={"cwd": image_dir})
    assert run.read_line() == expected


@pytest.mark.parametrize(("given", "expected"), [({}, "[a=b]"), ({"CHOICE": "mine"}, "[mine]"), ({"CHOICE": ""}, "[]")])
def test_a_fallback_variable_overrides_nothing(watchdog, given, expected):
    run = watchdog(sh('echo "[$CHOICE]"'), fallback_env="CHOICE=a=b", popen={"env": os.environ | given})
    assert run.read_line() == expected
