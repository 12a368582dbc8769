"""The installed `tenure` and `kubectl tenure`, against the real gateway and RBAC."""

import json
import signal
import subprocess

from tests.cluster.harness import BUSYBOX, HANG, PATIENCE_SECONDS, STUBBORN, eventually, outcome, shell


def tenure(team, *arguments, **options):
    return shell("tenure", "--namespace", team.namespace, *arguments, **options)


def agent(script, *flags):
    return "run", "run", "--image", BUSYBOX, *flags, "--", "sh", "-c", script


def test_run_prints_every_line_once_and_exits_as_the_agent_did(team):
    script = "for n in $(seq 30); do echo $n; sleep 0.1; done; seq 31 2000; exit 7"
    done = shell("kubectl", "tenure", "-n", team.namespace, *agent(script), check=False)
    assert done.stdout.split() == [str(number) for number in range(1, 2001)]
    assert done.returncode == 7
    assert "Failed/Error" in done.stderr


def test_a_deleted_run_keeps_its_record_and_its_export_verifies_offline(team, tmp_path):
    assert tenure(team, *agent(f"echo hello; {STUBBORN}", "--lease", "2s"), check=False).returncode == 124
    export = tenure(team, "export", "run").stdout
    assert "matches the run's status" in tenure(team, "verify", "-", stdin=export).stdout
    team.delete("agentruns", "run")
    team.is_gone()

    assert tenure(team, "logs", "run").stdout == "hello\n"
    assert "LeaseExpired" in tenure(team, "describe", "run").stdout
    assert "LeaseExpired" in tenure(team, "list", "--deleted").stdout
    history = tenure(team, "history", "arun/run").stdout
    assert all(words in history for words in ("LIMIT_EXCEEDED", "SIGTERM", "SIGKILL", "JOURNAL_SEALED")), history
    assert tenure(team, "export", "run").stdout == export

    (tmp_path / "keys.pem").write_text(tenure(team, "keys").stdout)
    offline = ("tenure", "verify", "-", "--key", tmp_path / "keys.pem", "--kubeconfig", tmp_path / "none")
    shell(*offline, stdin=export)
    assert shell(*offline, stdin=export.replace("SIGKILL", "SIGCONT"), check=False).returncode == 1


def test_artifacts_come_back_as_they_were_written(team, tmp_path):
    script = "cd /workspace; mkdir reports; echo fixed > patch.diff; printf '\\000\\377' > reports/raw"
    tenure(team, *agent(script, "--artifact", "patch.diff", "--artifact", "reports/**"))
    tenure(team, "artifacts", "run", "--dir", tmp_path)
    assert (tmp_path / "patch.diff").read_text() == "fixed\n"
    assert (tmp_path / "reports/raw").read_bytes() == b"\0\xff"


def test_output_is_followed_through_a_pause_until_ctrl_c_cancels(team):
    command = ["tenure", "-n", team.namespace, *agent(f"echo attempt $TENURE_ATTEMPT; {HANG}")]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        team.says("attempt 1")
        tenure(team, "pause", "run")
        team.reaches("Requested")
        tenure(team, "resume", "run")
        team.says("attempt 2")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE_SECONDS)[0] == "attempt 1\nattempt 2\n"
    finally:
        process.kill()
    assert (process.returncode, outcome(team.run())) == (130, "Aborted/Cancelled")


def test_a_user_reads_only_the_namespaces_that_rbac_gives_them(team, other_team):
    for each in (team, other_team):
        each.submit("echo private")
    for each in (team, other_team):
        each.ends()
    user = f"reader-of-{team.namespace}"
    team.kubectl("create", "role", "reader", "--verb=get,list,watch", "--resource=agentruns.tenure.dev")
    team.kubectl("create", "rolebinding", "reader", "--role=reader", f"--user={user}")
    eventually(lambda: tenure(team, "list", "--as", user, check=False).returncode == 0, "the binding to take effect")

    assert json.loads(tenure(team, "history", "run", "--as", user, "-o", "json").stdout)["items"]
    assert tenure(team, "logs", "run", "--as", user).stdout == "private\n"
    # `list --deleted` asks the journal first, so it is the ticket that is refused there.
    for command, words in ((("export", "run"), "forbidden"), (("list", "--deleted"), "journal cannot be read")):
        refused = tenure(other_team, *command, "--as", user, check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert words in refused.stderr
