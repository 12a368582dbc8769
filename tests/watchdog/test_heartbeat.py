"""An agent lives on while it touches its heartbeat file, and for one period after the last touch."""

import pytest

from tests.watchdog.harness import outcome, sh

PERIOD_MS = 800
CTIME_TICK_MS = 20  # the kernel stamps files from a coarse clock
BEAT = 'touch "$TENURE_HEARTBEAT"'


def repeat(script):
    """Runs `script` for longer than a period and a half."""
    return f"for _ in $(seq 13); do {script}; sleep 0.1; done"


def test_a_silent_agent_is_stopped_after_one_period(watchdog):
    report = watchdog(["sleep", "20"], heartbeat_ms=300).report()
    assert outcome(report) == ("heartbeat", 143, 143)
    assert report["stoppedAt"] == report["startedAt"] + 300


@pytest.mark.parametrize(
    "last_touch",
    [
        pytest.param(BEAT, id="touch"),
        pytest.param('touch -d tomorrow "$TENURE_HEARTBEAT"', id="future mtime"),
        pytest.param('rm "$TENURE_HEARTBEAT"', id="deletion"),
    ],
)
def test_the_period_runs_from_the_last_touch(watchdog, last_touch):
    run = watchdog(sh(f"sleep 0.2; date +%s%3N; {last_touch}; date +%s%3N; exec sleep 19"), heartbeat_ms=PERIOD_MS)
    report = run.report()
    before, after = map(int, run.stdout.split())
    assert report["cause"] == "heartbeat"
    assert before - CTIME_TICK_MS <= report["stoppedAt"] - PERIOD_MS <= after + 1


@pytest.mark.parametrize("beat", [BEAT, f'rm "$TENURE_HEARTBEAT"; {BEAT}'], ids=["touched", "made anew"])
def test_a_beating_agent_finishes(watchdog, beat):
    assert outcome(watchdog(sh(repeat(beat)), heartbeat_ms=PERIOD_MS).report()) == ("exit", 0, 0)


def test_a_heartbeat_does_not_extend_the_lease(watchdog):
    assert watchdog(sh(repeat(BEAT)), heartbeat_ms=PERIOD_MS, lease_ms=1200).report()["cause"] == "lease"


def test_removing_the_whole_directory_buys_nothing(watchdog, tmp_path):
    (tmp_path / "state").mkdir()
    assert (
        watchdog(sh("rm -r state; exec sleep 20"), state_dir="state", heartbeat_ms=300).report()["cause"] == "heartbeat"
    )


@pytest.mark.parametrize("seconds", [3600, -3600])
def test_a_wall_clock_jump_neither_stops_a_live_agent_nor_spares_a_silent_one(watchdog, seconds):
    # The first look finds a touch from before the jump; later ones find touches from after it.
    script = f"""
        sleep 0.3; {BEAT}; echo {seconds} > jump-seconds
        sleep 0.6; echo {seconds} > ctime-shift-seconds; {repeat(BEAT)}
        echo survived; exec sleep 15
    """
    run = watchdog(sh(script), heartbeat_ms=PERIOD_MS, fault="wall-jump")
    report = run.report()
    assert run.stdout == "survived\n"
    assert report["cause"] == "heartbeat"
    assert report["endedAt"] - report["startedAt"] < 15_000
