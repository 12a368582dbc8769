"""The journal on the cluster: what it holds, and what happens when it is down, lost, moved or given a new key."""

import contextlib
import json
import time

import pytest

from tests.cluster.harness import HANG, ROOT, STUBBORN, SYSTEM, eventually, hook, outcome, seconds_between, shell

EXPIRES = {"lease": {"duration": 3}, "workspace": {}, "locks": [{"name": "db"}], "hooks": {"cleanup": hook("true")}}


@contextlib.contextmanager
def installed_with(*values):
    try:
        shell(ROOT / "hack/deploy", *(f"--set={value}" for value in values))
        yield
    finally:
        shell(ROOT / "hack/deploy")


def tenure(team, *arguments, **options):
    return shell("tenure", "--namespace", team.namespace, *arguments, **options)


def test_the_head_in_the_status_is_the_seal_and_the_journal_outlives_the_run(team):
    team.submit("seq 5000", goal="Count")
    run = team.until(lambda run: run.status.journal.sealed is True, "sealed")
    team.kubectl("delete", "agentrun/run")
    history = team.history()
    assert (run.status.journal.head, run.status.journal.owed) == ({"seq": len(history), "hash": history[-1].hash}, [])
    assert (history[0].type, history[0].data.goal, history[-1].data.complete) == ("RUN_CREATED", "Count", True)
    assert tenure(team, "logs", "run").stdout.split() == [str(number) for number in range(1, 5001)]


@pytest.mark.parametrize("spec", [{}, {"desiredState": "Paused"}], ids=["at work", "never started"])
def test_a_deleted_run_finishes_its_journal_first(team, spec):
    team.submit(HANG, **spec)
    team.until(lambda run: run.metadata.finalizers and run.status.reason in ("Working", "Requested"), "under way")
    team.kubectl("delete", "agentrun/run", "--timeout=60s")
    seal = team.history()[-1].data
    assert (seal.outcome, seal.complete) == ("Aborted/Deleted", True)


def test_artifacts_are_saved_between_collect_and_cleanup(team, tmp_path):
    script = "mkdir -p reports/deep; echo a >reports/deep/a.txt; ln -s /etc/passwd reports/link; echo no >other"
    hooks = {"collect": hook("echo diff >patch.diff"), "cleanup": hook("rm -r reports patch.diff")}
    team.submit(script, hooks=hooks, artifacts={"paths": ["patch.diff", "reports/**", "absent"]})
    assert [each.name for each in team.ends().status.hooks] == ["collect", "artifacts", "cleanup"]
    tenure(team, "artifacts", "run", "--dir", tmp_path)
    saved = {str(file.relative_to(tmp_path)): file.read_text() for file in tmp_path.rglob("*") if file.is_file()}
    assert saved == {"patch.diff": "diff\n", "reports/deep/a.txt": "a\n"}
    assert team.list("persistentvolumeclaims") == []


def test_artifacts_that_do_not_fit_are_recorded_and_their_workspace_is_retained(team):
    team.submit("seq 9999 >big; echo ok >small", artifacts={"paths": ["*"], "maxSize": "1Ki"})
    assert team.ends(cleanup="HookFailed").status.workspace.retainedUntil
    files = {entry.data.path: entry.type for entry in team.history() if entry.type.startswith("ARTIFACT")}
    assert files == {"big": "ARTIFACT_SKIPPED", "small": "ARTIFACT_SAVED"}


@pytest.mark.exclusive
def test_history_and_trace_both_hold_an_expiry_its_signals_and_each_step_of_the_teardown(team):
    receiver = (ROOT / "tests/monitoring/receiver.py").read_text()
    team.submit(
        name="otlp", image="localhost/tenure:dev", command=["python", "-uc", receiver], lease={"duration": "5m"}
    )
    team.reaches("Working", "otlp")
    endpoint = f"http://{team.pod('otlp').status.podIP}:4318"
    with installed_with("otel.env[0].name=OTEL_EXPORTER_OTLP_ENDPOINT", f"otel.env[0].value={endpoint}"):
        team.submit(STUBBORN, **EXPIRES)
        uid, history = team.ends().metadata.uid, team.history()

        def spans():
            lines = team.kubectl("logs", team.run("otlp").status.podName).stdout.splitlines()
            return [json.loads(line) for line in lines if uid in line]

        eventually(lambda: history[-1].hash in json.dumps(spans()), "the seal's span")

    story = [(entry.type, entry.data.get("signal") or entry.data.get("hook")) for entry in history]
    wanted = [
        ("LIMIT_EXCEEDED", None),
        ("SIGNAL_SENT", "SIGTERM"),
        ("SIGNAL_SENT", "SIGKILL"),
        ("RUN_FAILED", None),
        ("POD_DELETED", None),
        ("HOOK_FINISHED", "cleanup"),
        ("POD_DELETED", "cleanup"),
        ("WORKSPACE_DELETED", None),
        ("LOCKS_RELEASED", None),
        ("CLEANUP_FINISHED", None),
    ]
    assert [story.count(step) for step in wanted] == [1] * len(wanted)
    violation, sigterm, sigkill = (history[story.index(step)] for step in wanted[:3])
    assert seconds_between(history[story.index(("SANDBOX_STARTED", None))].time, violation.time) == pytest.approx(
        3, abs=2
    )
    assert (sigterm.time, seconds_between(sigterm.time, sigkill.time) >= 0.4) == (violation.time, True)
    traced = spans()
    for entry in history:
        span = next(span for span in traced if span["name"] == entry.type and entry.hash in span["attributes"].values())
        assert seconds_between("1970-01-01T00:00:00Z", entry.time) == pytest.approx(span["start_ns"] / 1e9, abs=0.001)


@pytest.mark.exclusive
def test_rotating_the_key_leaves_old_journals_verifiable(team, operator):
    team.submit("true", name="before")
    team.ends("before")
    old = team.history("before")[-1].data.keyId
    operator.delete("secrets", "tenure-signing-key")
    time.sleep(5)  # how long the controller goes on with a key that it has read
    team.submit("true", name="after")
    team.ends("after")
    assert team.history("after")[-1].data.keyId != old == team.history("before")[-1].data.keyId


@pytest.mark.exclusive
def test_on_postgresql_an_outage_delays_no_stop_and_what_is_owed_arrives_once(team, operator):
    team.kubectl("apply", "--filename", ROOT / "examples/postgres/database.yaml")
    team.kubectl("wait", "pod/database", "--for=condition=Ready", "--timeout=90s")
    team.submit(HANG, name="on-sqlite", lease={"duration": "5m"})
    team.until(lambda run: run.status.reason == "Working" and run.status.journal.head, "journalled", "on-sqlite")

    def sql(statement):
        team.kubectl("exec", "database", "--", "psql", "--host=/tmp", "template1", "-c", statement)

    uri = f"postgresql://agent@database.{team.namespace}.svc/postgres"
    operator.create("secrets", team.namespace, stringData={"uri": uri})
    try:
        with installed_with(f"journal.postgres.secretName={team.namespace}"):
            # To this run the new store is one that has lost its entries.
            team.desire("Paused", "on-sqlite")
            assert outcome(team.ends("on-sqlite")) == "Failed/JournalLost"
            export = tenure(team, "export", "on-sqlite").stdout
            assert shell("tenure", "verify", "-", stdin=export, check=False).returncode != 0

            team.submit("echo last words; sleep 300", **EXPIRES | {"lease": {"duration": 120}})
            team.says("last words")
            team.until(lambda run: run.status.journal.head, "journalled")
            sql("ALTER DATABASE postgres ALLOW_CONNECTIONS false")
            sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres'")
            team.desire("Cancelled")
            run = team.ends()
            assert (outcome(run), team.pods(), team.holders()) == ("Aborted/Cancelled", [], [])
            assert (run.status.journal.sealed, len(run.status.journal.owed) > 8) == (False, True)
            assert operator.metric("tenure_journal_errors_total") > 0
            operator.crash()

            sql("ALTER DATABASE postgres ALLOW_CONNECTIONS true")
            team.until(lambda run: run.status.journal.sealed is True, "sealed")
            assert len(team.history()) == run.status.journal.issued + 1
            assert tenure(team, "logs", "run").stdout == "last words\n"
    finally:
        shell("kubectl", "--namespace", SYSTEM, "delete", "secret", team.namespace)


@pytest.mark.exclusive
def test_a_full_journal_delays_no_stop_and_catches_up_once_it_has_room(team):
    with installed_with("journal.maxSize=1Ki"):
        team.submit(STUBBORN, **EXPIRES)
        run = team.ends()
        assert (outcome(run), run.status.journal.get("head")) == ("Aborted/LeaseExpired", None)
    assert len(team.history()) == run.status.journal.issued + 1
