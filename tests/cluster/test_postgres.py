"""A killed agent's transaction and row locks, on a real PostgreSQL, with the manifests of examples/postgres."""

import pytest
import yaml

from tests.cluster.harness import ROOT, eventually, hook_logs, outcome

EXAMPLE = ROOT / "examples/postgres"


@pytest.fixture
def sql(team):
    team.kubectl("apply", "--filename", EXAMPLE / "database.yaml")
    team.kubectl("wait", "pod/database", "--for=condition=Ready", "--timeout=90s")
    # kube-proxy needs a moment more than the pod.
    reach = ("exec", "database", "--", "psql", "--host=database", "postgres", "-Atc")
    eventually(lambda: team.kubectl(*reach, "SELECT 1", check=False).stdout, "the Service")
    return lambda query: team.kubectl(*reach, query).stdout.strip()


def row_is_free(sql):
    return sql("SELECT balance FROM account FOR UPDATE SKIP LOCKED") == "100"


def submit_example(team, sql, change):
    spec = yaml.safe_load((EXAMPLE / "run.yaml").read_text())["spec"] | {"lease": {"duration": 120}}
    change(spec)
    team.submit(**spec)
    eventually(lambda: not row_is_free(sql), "the agent to lock the row")
    team.desire("Cancelled")
    return team.ends()


def test_the_row_is_freed_in_mid_query_by_default(team, sql):
    run = submit_example(team, sql, lambda spec: spec.pop("hooks"))
    assert outcome(run) == "Aborted/Cancelled"
    eventually(lambda: row_is_free(sql), "the row to be free, long before the query's end", patience=10)


def test_without_the_default_the_cleanup_hook_ends_the_session(team, sql):
    run = submit_example(team, sql, lambda spec: spec["env"].append({"name": "PGOPTIONS", "value": ""}))
    assert hook_logs(run) == {"cleanup": "sessions ended: 1\n"}
    assert row_is_free(sql)
