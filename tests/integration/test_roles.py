"""What the chart's roles allow. Nothing here aggregates roles, so they are bound directly."""

import pytest

from tests.cluster.harness import eventually
from tests.integration.users import AGENT, User, refusal

KINDS = ("agentruns", "agenttemplates", "agentpolicies")
_AGGREGATE = "rbac.authorization.k8s.io/aggregate-to-"


@pytest.mark.parametrize(
    ("role", "writable", "part_of"),
    [("viewer", (), {"view"}), ("author", KINDS[:2], {"edit", "admin"}), ("administrator", KINDS, set())],
)
def test_a_role_writes_only_its_own_kinds_and_no_status(bed, team, role, writable, part_of):
    user = User(bed, team.namespace, role).bound_to(f"tenure-{role}")
    assert all(user.may(verb, kind) for verb in ("get", "list", "watch") for kind in KINDS)
    everything = (*KINDS, *(f"{kind}/status" for kind in KINDS), "lockledgers")
    for verb in ("create", "update", "patch", "delete", "deletecollection"):
        assert tuple(each for each in everything if user.may(verb, each)) == writable
    labels = team.request("GET", f"/apis/rbac.authorization.k8s.io/v1/clusterroles/tenure-{role}").metadata.labels
    assert {key.removeprefix(_AGGREGATE) for key in labels if key.startswith(_AGGREGATE)} == part_of


def test_an_author_cannot_write_a_policy_or_a_status_or_take_the_role_that_may(bed, team):
    alice = User(bed, team.namespace, "alice").bound_to("tenure-author")
    assert "forbidden" in refusal(alice.writes, "agentpolicies", {})
    alice.writes("agentruns", AGENT)
    assert "forbidden" in refusal(alice.patch, "agentruns", "run/status", status={"phase": "Succeeded"})

    # A namespace's admin may make bindings too.
    rule = {"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["rolebindings"], "verbs": ["create"]}
    team.create("roles", "binder", rules=[rule])
    herself = [{"kind": "User", "name": "alice"}]
    team.create("rolebindings", "binder", roleRef={"kind": "Role", "name": "binder"}, subjects=herself)
    eventually(lambda: alice.may("create", "rolebindings", *rule["apiGroups"]), "the binding to take effect")
    role = {"kind": "ClusterRole", "name": "tenure-administrator"}
    assert "not currently held" in refusal(alice.create, "rolebindings", "more", roleRef=role, subjects=herself)


def test_an_author_reads_no_journal_or_usage_of_another_namespace(bed, team, other_team):
    User(bed, team.namespace, "alice").bound_to("tenure-author")
    for each in (team, other_team):
        each.submit("echo private")
    for each in (team, other_team):
        each.sealed()
    for command in (("export", "run"), ("usage",)):
        assert team.tenure(*command, "--as=alice", check=False).returncode == 0
        refused = other_team.tenure(*command, "--as=alice", check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "forbidden" in refused.stderr or "may not read its journals" in refused.stderr


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        ({"runAsUser": 0}, "never runs as root"),
        ({"hostNetwork": True}, "unknown field"),
        ({"securityContext": {"privileged": True}}, "unknown field"),
        ({"volumes": [{"name": "host", "hostPath": {"path": "/"}}]}, "unknown field"),
        ({"annotations": {"container.apparmor.security.beta.kubernetes.io/agent": "unconfined"}}, "pod.annotations"),
    ],
)
def test_an_author_gets_no_pod_that_pod_security_forbids(bed, team, pod, words):
    alice = User(bed, team.namespace, "alice").bound_to("tenure-author")
    assert words in refusal(alice.create, "agentruns", "run", spec=AGENT | {"pod": pod})
    assert not alice.may("create", "pods", "")
