"""What only shows after `kubectl apply` reaches the status at once, in words."""

import pytest

from tests.cluster.harness import BUSYBOX, HANG, PYTHON, eventually, outcome

SECRET_VOLUME = {
    "volumeMounts": [{"name": "key", "mountPath": "/key"}],
    "pod": {"volumes": [{"name": "key", "secret": {"secretName": "absent"}}]},
}


@pytest.mark.parametrize(
    ("spec", "missing"),
    [
        pytest.param({"envFrom": [{"secretRef": {"name": "absent"}}]}, "secrets", id="Secret as variables"),
        pytest.param(SECRET_VOLUME, "secrets", id="Secret as a volume"),
        pytest.param({"pod": {"serviceAccountName": "absent"}}, "serviceaccounts", id="service account"),
    ],
)
def test_a_missing_object_is_named_and_the_run_goes_on_once_it_exists(team, spec, missing):
    team.submit("true", **spec)
    assert '"absent" not found' in team.reaches("ConfigMissing").status.message
    team.create(missing, "absent")
    assert outcome(team.ends()) == "Succeeded/Completed"


def test_an_image_that_cannot_be_pulled_is_named_and_then_times_out(team):
    team.submit("true", image="localhost/absent:1", timeouts={"start": "15s"})
    assert "localhost/absent:1" in team.reaches("ImageUnavailable").status.message
    run = team.ends()
    assert outcome(run) == "Failed/StartTimeout"
    assert "localhost/absent:1" in run.status.message


def test_a_pod_that_fits_nowhere_says_why_and_then_times_out(team):
    team.submit("true", resources={"requests": {"cpu": "500"}}, timeouts={"wait": "6s"})
    assert "Insufficient cpu" in team.reaches("Unschedulable").status.message
    run = team.ends()
    assert outcome(run) == "Aborted/WaitTimeout"
    assert "Insufficient cpu" in run.status.message
    assert team.pods() == []


def test_a_missing_command_is_named(team):
    team.submit(image=BUSYBOX, command=["pythn", "agent.py"])
    run = team.ends()
    assert outcome(run) == "Failed/StartError"
    assert 'cannot run "pythn": No such file or directory' in run.status.message


def test_a_pod_that_the_namespace_forbids_is_rejected_with_the_cause(team):
    team.create("limitranges", "small", spec={"limits": [{"type": "Container", "max": {"memory": "256Mi"}}]})
    team.submit("true")
    run = team.ends()
    assert outcome(run) == "Failed/Rejected"
    assert "maximum memory usage per Container is 256Mi" in run.status.message


def test_a_full_quota_queues_the_run(team):
    team.create("resourcequotas", "none", spec={"hard": {"pods": "0"}})
    eventually(lambda: team.get("resourcequotas", "none").status.used, "the quota to be counted")
    team.submit("true")
    run = team.reaches("WaitingForQuota")
    assert (run.status.phase, "exceeded quota: none" in run.status.message) == ("Created", True)
    team.delete("resourcequotas", "none")
    assert outcome(team.ends()) == "Succeeded/Completed"


def test_runs_stuck_behind_a_hanging_webhook_delay_no_other(team, other_team, cluster):
    hang = "import socket, time; server = socket.create_server(('', 8443), backlog=512); print('up'); time.sleep(300)"
    team.submit(name="webhook", image=PYTHON, command=["python", "-uc", hang], lease={"duration": "5m"})
    team.says("up", "webhook")
    team.submit(HANG, name="live")
    team.reaches("Working", "live")
    webhook = {
        "name": "hang.test.tenure.dev",
        "clientConfig": {"url": f"https://{team.pod('webhook').status.podIP}:8443"},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        "timeoutSeconds": 10,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    cluster.create("validatingwebhookconfigurations", team.namespace, webhooks=[webhook])
    try:
        # At ten seconds each, these would keep any shared pool of workers busy for longer than the test waits.
        for index in range(100):
            team.submit("true", name=f"stuck-{index}", pod={"nodeSelector": {"test/nowhere": "true"}})
        other_team.submit("true")
        team.desire("Cancelled", "live")
        assert outcome(other_team.ends()) == "Succeeded/Completed"
        assert outcome(team.ends("live")) == "Aborted/Cancelled"
        assert not team.run("stuck-99").status.podName
        eventually(lambda: any("webhook" in run.status.message for run in team.list("agentruns")), "the cause")
    finally:
        team.request("DELETE", team.path("agentruns"))
        cluster.delete("validatingwebhookconfigurations", team.namespace)
