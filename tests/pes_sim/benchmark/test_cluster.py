"""Real Ray nodes on loopback. Only processes that these tests started are ended."""

import ipaddress
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from pes_models.errors import InputError
from pes_sim.benchmark.cluster import private_ray, ray_session

pytestmark = pytest.mark.slow

GRID = """
defaults: {task: lift, episodes: 2, adapt_episodes: 1, steps: 2, rollouts: 1, repairs: plain}
experiments:
  - {name: impossible, anchors: 5000}
  - {name: fine, anchors: 4, anchor_success_percent: 50, repairs: adapted, clips: [position]}
"""


@pytest.fixture
def cluster():
    with private_ray() as options:
        from ray.cluster_utils import Cluster

        cluster = Cluster(enable_token_auth=False)
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, object_store_memory=2**27, **options)
            yield cluster
        finally:
            cluster.shutdown()


def descendants(pid=None):
    import psutil  # Ray brings it.

    return psutil.Process(pid).children(recursive=True)


def busy_workers(cluster):
    import psutil

    for node in cluster.list_all_nodes():
        for process in descendants(node.all_processes["raylet"][0].process.pid):
            with suppress(psutil.NoSuchProcess):
                if "".join(process.cmdline()).startswith("ray::run_job"):
                    yield process


def wait_for(find, driver):
    deadline_s = time.monotonic() + 600
    while not (found := find()):
        assert driver.poll() is None
        assert time.monotonic() < deadline_s
        time.sleep(0.2)
    return found


def test_two_nodes_share_a_run_that_outlives_a_worker_the_driver_and_a_failed_job(
    cluster, pes, tmp_path, monkeypatch
):
    # After the nodes started, so that this relative path is a folder which they cannot see.
    monkeypatch.chdir(tmp_path)
    Path("unshared").mkdir()
    with (
        pytest.raises(InputError, match="cannot see or write unshared"),
        ray_session(cluster.address, None, Path("unshared")),
    ):
        pass

    Path("grid.yaml").write_text(GRID)
    arguments = [
        "bench",
        "stitching",
        "grid.yaml",
        "--out",
        "run",
        "--ray-address",
        cluster.address,
    ]
    with subprocess.Popen([sys.executable, "-m", "perception_stitching", *arguments]) as driver:
        try:
            # All else waits for this first job, so the run gets further only if it is retried.
            wait_for(lambda: next(busy_workers(cluster), None), driver).kill()
            assert not list(Path("run/jobs").glob("[!.]*"))
            wait_for(lambda: any(Path("run/jobs").glob("train-*")), driver)
        finally:
            driver.kill()
    before = {path: path.stat().st_mtime_ns for path in Path("run/jobs").glob("[!.]*/record.json")}

    status, out, _ = pes.run(*arguments, "--json")
    report, text = json.loads(out), Path("run/results.json").read_text()
    jobs = json.loads(text)["jobs"]
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert 0 < report["jobs_run"] <= len(jobs) - len(before)
    assert len({job["node"] for job in jobs.values()}) == 2
    assert (status, report["evaluations"], report["evaluations_finished"]) == (1, 8, 4)
    (reason,) = report["failed"].values()
    assert "More anchors than frames" in reason
    assert str(tmp_path) not in text
    page = Path(report["report"]).read_text()
    assert "4 could not run because a job failed" in page
    assert page.count('src="data:video/mp4') == 2
    assert pes.json(*arguments, "--only", "fine")["jobs_run"] == 0


def test_a_local_ray_listens_only_on_loopback_and_gathers_no_statistics(tmp_path):
    with ray_session(None, 1, tmp_path):
        import ray

        assert ray.cluster_resources()["CPU"] == 1
        started = [one for one in descendants() if one.status() != "zombie"]
        assert not any("dashboard.py" in " ".join(one.cmdline()) for one in started)
        hosts = {
            link.laddr.ip.removeprefix("::ffff:")
            for one in started
            for link in one.net_connections()
            if link.status == "LISTEN"
        }
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


def test_what_is_no_ray_address_is_refused(pes, tmp_path):
    error = pes.refused("bench", "stitching", "quick", "--out", tmp_path, "--ray-address", "auto")
    assert "HOST:PORT" in error


def test_without_ray_the_message_has_the_install_command(pes, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    error = pes.refused("bench", "stitching", "quick", "--out", tmp_path / "run")
    assert "pip install" in error
    assert "[bench]" in error
