"""The Prometheus metrics. Each is counted from what the cluster showed, not from what tenure meant to do."""

from collections import Counter as Tally
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tenure.api.reasons import FINAL_PHASES, REASONS
from tenure.api.status import RunStatus
from tenure.api.units import SECOND
from tenure.controller.cache import Cache
from tenure.controller.clock import Clock
from tenure.lifecycle.audit import under_lease
from tenure.lifecycle.plan import Decision

_LATENCY_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.42, 0.5, 1, 2, 3, 5, 10, 30, 120, 600)
_PASS_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self, cache: Cache, queue_depth: Callable[[], int], clock: Clock) -> None:
        registry = self.registry = CollectorRegistry()
        registry.register(_Census(cache, clock))
        ProcessCollector(registry=registry)
        Gauge("tenure_queue_depth", "Keys that wait for a pass.", registry=registry).set_function(queue_depth)
        self.pass_time = Histogram(
            "tenure_pass_duration_seconds", "Time of one pass.", buckets=_PASS_BUCKETS, registry=registry
        )
        self.refusals = Counter("tenure_failed_actions", "Writes that failed.", ["action"], registry=registry)
        self._finished = Counter(
            "tenure_runs_finished", "Runs that reached a final phase.", ["phase", "reason"], registry=registry
        )
        self._latency = Histogram(
            "tenure_termination_latency_seconds",
            "From when a stop was due until every process was dead, the grace included.",
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )
        self._reaped = Counter("tenure_processes_reaped", "Orphans that watchdogs reaped.", registry=registry)
        self._zombies = Counter(
            "tenure_zombie_processes", "Processes that were still there when their watchdog gave up.", registry=registry
        )
        # A series that first appears at 1 shows no increase.
        for phase in FINAL_PHASES:
            for reason in REASONS[phase]:
                self._finished.labels(phase, reason)

    def count(self, before: RunStatus, written: Decision) -> None:
        if written.status.finished and not before.finished:
            self._finished.labels(written.status.phase, written.status.reason).inc()
        for teardown in written.teardowns:
            self._reaped.inc(teardown.reaped)
            self._zombies.inc(teardown.left)
            if teardown.latency is not None:
                self._latency.observe(teardown.latency / SECOND)


class _Census(Collector):
    def __init__(self, cache: Cache, clock: Clock) -> None:
        self._cache = cache
        self._clock = clock

    def collect(self) -> Iterator[GaugeMetricFamily]:
        runs = GaugeMetricFamily("tenure_runs", "Runs that exist.", labels=["phase", "reason"])
        tally = Tally((run.status.phase, run.status.reason) for run in self._cache.runs)
        for phase, reasons in REASONS.items():
            for reason in reasons:
                runs.add_metric([phase, reason], tally[phase, reason])
        yield runs

        now = self._clock()
        verdicts = [
            under_lease(pod, self._cache.runs.get(pod.run.uid), now) for pod in self._cache.pods if pod.may_be_alive
        ]
        yield GaugeMetricFamily(
            "tenure_sandboxes", "Sandboxes on a node that have not been seen to end.", len(verdicts)
        )
        yield GaugeMetricFamily(
            "tenure_lease_enforcement_ratio",
            "Share of those sandboxes that have all three lease layers and are within their lease.",
            sum(verdicts) / len(verdicts) if verdicts else 1,
        )
