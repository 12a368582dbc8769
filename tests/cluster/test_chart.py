"""The installed chart: its rights, its logs, and runs that Helm waits for."""

import json

import pytest

from tests.cluster.harness import BUSYBOX, SYSTEM, outcome, shell


@pytest.mark.parametrize(
    "request_",
    [
        "get secrets",
        "list configmaps",
        "patch configmaps/other",
        "create configmaps",
        "create pods --subresource=exec",
        "update agentpolicies",
        "patch nodes",
    ],
)
def test_the_operator_has_no_right_that_it_does_not_need(request_):
    identity = f"--as=system:serviceaccount:{SYSTEM}:tenure"
    assert shell("kubectl", "auth", "can-i", identity, *request_.split(), check=False).stdout == "no\n"


def test_the_operator_runs_restricted_and_logs_json_without_errors(team, cluster, operator):
    assert cluster.get("namespaces", SYSTEM).metadata.labels["pod-security.kubernetes.io/enforce"] == "restricted"
    team.submit("true")
    team.ends()
    log = operator.request("GET", operator.path("pods", f"{operator.pods()[0].metadata.name}/log?container=controller"))
    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["reason"] for line in lines if line.get("namespace") == team.namespace and "reason" in line][
        -1
    ] == "Completed"
    assert [line for line in lines if "exc_info" in line] == []
    assert operator.metric("tenure_pass_duration_seconds_count") > 0
    assert operator.metric("tenure_queue_depth") >= 0


@pytest.mark.parametrize(("script", "expected"), [("sleep 3", "Succeeded/Completed"), ("exit 1", "Failed/Error")])
def test_helm_waits_for_a_run_and_fails_if_it_does(team, tmp_path, script, expected):
    run = {"apiVersion": "tenure.dev/v1alpha1", "kind": "AgentRun", "metadata": {"name": "run"}}
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: agent, version: 1.0.0}")
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/run.yaml").write_text(
        json.dumps(run | {"spec": {"image": BUSYBOX, "command": ["sh", "-c", script]}})
    )

    helm = shell("helm", "install", "agent", tmp_path, "-n", team.namespace, "--wait", "--timeout=30s", check=False)
    assert outcome(team.run()) == expected
    assert (helm.returncode == 0) == (expected == "Succeeded/Completed")


def test_kubectl_explains_a_field():
    explanation = " ".join(shell("kubectl", "explain", "agentrun.spec.lease.duration").stdout.split())
    assert "How long the agent may work" in explanation
    assert "Default: 120s" in explanation
