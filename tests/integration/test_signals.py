"""Events, whenever and however often they come."""

from concurrent.futures import ThreadPoolExecutor

from tests.cluster.harness import eventually, outcome
from tests.integration.steps import answers, awaiting, define, dormant, stepper, wait


def answer_to(team, name):
    return eventually(lambda: team.get("agentsignals", name).status.reason, f"an answer to {name}")


def test_early_doubled_and_late_signals_are_safe_and_go_with_their_run(bed, team):
    define(team, "agentsignals", "before-the-run", run="run", key="first", payload="before")
    keys = ("first", "second", "third")
    team.submit(**stepper(*(step for key in keys for step in awaiting("Event", key)), wait(*keys)))
    assert [each.key for each in dormant(team, "WaitingForEvent").status.waitingFor] == ["second"]
    assert team.get("agentsignals", "before-the-run").status.counted is True

    assert "not waiting for this event yet" in team.tenure("send", "run", "third", "--payload", '{"n": 3}').stdout
    again = team.tenure("send", "run", "third", "--payload=4", check=False)
    assert (again.returncode, "AlreadyResolved" in again.stderr) == (1, True)
    assert team.run().status.attempt == 1

    with bed.controller.killed():
        for name in ("z-sent-first", "a-sent-next"):
            define(team, "agentsignals", name, run="run", key="second", payload=name)
    assert [answer_to(team, name) for name in ("z-sent-first", "a-sent-next")] == ["Delivered", "AlreadyResolved"]
    run = team.ends()
    assert (outcome(run), run.status.attempt) == ("Succeeded/Completed", 2)
    assert [each.value for each in answers(team)[-1].effects] == ["before", "z-sent-first", {"n": 3}]

    late = team.tenure("send", "run", "fourth", check=False)
    assert (late.returncode, "RunEnded" in late.stderr) == (1, True)
    team.delete("agentruns", "run")
    eventually(lambda: not team.list("agentsignals"), "the signals to go")


def test_tenure_run_follows_a_run_through_its_dormancy(team):
    command = stepper("echo attempt $TENURE_ATTEMPT", *awaiting("Event", "go"), "exit 0")
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(team.tenure, "run", "run", "--image", command["image"], "--", *command["command"])
        try:
            dormant(team, "WaitingForEvent")
        finally:
            team.tenure("send", "run", "go")
        done = following.result()
    assert [line for line in done.stdout.splitlines() if line.startswith("attempt")] == ["attempt 1", "attempt 2"]
    assert "Paused/WaitingForEvent" in done.stderr
