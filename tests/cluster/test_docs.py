"""Every run that the docs show is one that the cluster accepts."""

import re

import pytest

from tests.cluster.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(block, id=page.name)
    for page in PAGES
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    if "kind: AgentRun" in block
]


@pytest.mark.parametrize("manifest", EXAMPLES)
def test_an_example_is_accepted(shared_team, manifest):
    assert "created" in shared_team.kubectl("apply", "--dry-run=server", "--filename=-", stdin=manifest).stdout
