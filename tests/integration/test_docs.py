"""Every run that the docs and the demo show is one that the API server accepts."""

import re

import pytest
import yaml

from tests.cluster.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(block, id=page.name)
    for page in PAGES
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    if "kind: AgentRun" in block
]
EXAMPLES += [pytest.param(file.read_text(), id=file.name) for file in sorted((ROOT / "examples/demo").glob("*.yaml"))]


@pytest.mark.parametrize("manifest", EXAMPLES)
def test_an_example_is_accepted(shared_team, manifest):
    runs = [each for each in yaml.safe_load_all(manifest) if each["kind"] == "AgentRun"]
    path = f"{shared_team.path('agentruns')}?dryRun=All&fieldValidation=Strict"
    for run in runs:
        run["metadata"].pop("namespace", None)
    assert [shared_team.request("POST", path, run).spec for run in runs] == [run["spec"] for run in runs] != []
