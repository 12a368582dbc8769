"""`tenure-gateway` as a process."""

import asyncio
import json
import sys

import aiohttp
import pytest


@pytest.mark.parametrize("journal_file", ["journal.db", "missing/journal.db"], ids=["journal up", "journal down"])
async def test_is_healthy_and_ends_cleanly(api, tmp_path, journal_file):
    kubeconfig = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": api.url}}],
        "users": [{"name": "test", "user": {"token": "test"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    environment = {"KUBECONFIG": str(tmp_path / "kubeconfig"), "TENURE_JOURNAL": str(tmp_path / journal_file)}
    command = [sys.executable, "-c", "from tenure.gateway.main import main; main()", "--host=127.0.0.1", "--port=0"]
    process = await asyncio.create_subprocess_exec(*command, env=environment, stderr=asyncio.subprocess.PIPE)
    try:
        async with asyncio.timeout(30):
            while (line := json.loads(await process.stderr.readline()))["message"] != "listening":
                pass
            async with aiohttp.request("GET", f"http://127.0.0.1:{line['port']}/healthz") as response:
                assert response.status == 200
            process.terminate()
            assert await process.wait() == 0
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()
