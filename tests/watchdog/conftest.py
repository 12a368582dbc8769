import contextlib
import os

import pytest

from tests.watchdog.harness import Watchdog, build, build_with_faults


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    return build(tmp_path_factory.mktemp("build") / "watchdog")


@pytest.fixture(scope="session")
def faulty_binary(tmp_path_factory):
    return build_with_faults(tmp_path_factory.mktemp("build") / "watchdog")


@pytest.fixture
def watchdog(request, tmp_path):
    """Starts a watchdog in `tmp_path`. `fault` names one of those in faults.c."""
    with contextlib.ExitStack() as runs:

        def start(command, *, fault=None, **options):
            binary = request.getfixturevalue("faulty_binary" if fault else "binary")
            if fault:
                options["popen"] = {"env": os.environ | {"FAULT": fault}}
            return runs.enter_context(contextlib.closing(Watchdog(binary, tmp_path, command, **options)))

        yield start
