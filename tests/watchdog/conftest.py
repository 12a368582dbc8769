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
    """Starts a watchdog in `tmp_path`. `fault` names any of those in faults.c.

    A busy machine can stall the watchdog for the 75 ms that it has after the grace. Tests of what it does in that time
    ask for the fault "unhurried", which gives it longer.
    """
    with contextlib.ExitStack() as runs:

        def start(command, *, fault=None, **options):
            binary = request.getfixturevalue("faulty_binary" if fault else "binary")
            if fault:
                options["popen"] = {"env": os.environ | {"FAULTS": fault}}
            return runs.enter_context(contextlib.closing(Watchdog(binary, tmp_path, command, **options)))

        yield start
