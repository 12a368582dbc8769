"""What of the gateway needs real pods: its Service, the kubelet's token and the mounted keys."""

import yaml

from tests.cluster.harness import ROOT, outcome, shell


def test_the_fixer_is_stopped_after_four_turns_and_its_partial_diff_is_saved(team, tmp_path):
    team.submit(**yaml.safe_load((ROOT / "examples/demo/over-budget.yaml").read_text())["spec"])
    run = team.ends()
    assert (outcome(run), run.status.usage.turns) == ("Aborted/BudgetExceeded", 4)
    shell("tenure", "artifacts", "run", "--namespace", team.namespace, "--dir", tmp_path)
    assert (tmp_path / "patch.diff").read_text().count("+++") == 2
