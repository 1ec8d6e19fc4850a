"""`pes bench loop`. Nothing here depends on how fast the loop is."""

import pytest

pytestmark = pytest.mark.slow


def test_a_run_reports_latency_and_ticks_of_the_real_nodes(pes, tiny_policy):
    report = pes.json("bench", "loop", tiny_policy, "--seconds", 2, "--state-hz", 50)
    assert (report["rate_hz"], report["streams"], report["source"]) == (20, 2, "noise")
    assert report["ticks"] + report["missed_ticks"] >= 38
    assert report["latency_ms"].keys() == report["jitter_ms"].keys() == {"p50", "p99", "max"}
    assert [*report["hops_ms"]] == ["delivery", "waiting", "preparing", "inference", "gate"]
    assert 0 < report["hops_ms"]["inference"]["max"] < report["latency_ms"]["max"]
    assert report["memory_mb"].keys() == {"gate", "policy", "bench_load"}


def test_bad_input_is_refused_before_any_run(pes, tiny_policy, tmp_path):
    assert "not a policy folder" in pes.refused("bench", "loop", tmp_path)
    assert "rate_hz <=" in pes.refused("bench", "loop", tiny_policy, "--rate", 20, "--rate", 9000)
