"""Timing contenders side by side."""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping

# Linux charges a child with its parent's peak memory, so a small process starts and measures it.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def alternate(
    contenders: Mapping[str, Callable[[], object]], blocks: int, calls: int
) -> dict[str, float]:
    """Median seconds a call. Contenders take turns, so a noisy minute falls on all of them.

    The first call of a block is not counted: it sets up kernels, or fills the caches again.
    """
    times = defaultdict(list)
    for _ in range(blocks):
        for name, call in contenders.items():
            call()
            for _ in range(calls):
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
            time.sleep(0.2)  # a runtime's idle threads spin for a while
    return {name: statistics.median(values) for name, values in times.items()}


def whole_process(*command: object) -> tuple[float, float]:
    """Wall seconds, and peak memory in MB."""
    words = [sys.executable, "-S", "-c", _METER, *map(str, command)]
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"  # noqa: PTH120
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"PATH": path})
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def report(title: str, ours: Mapping[str, float], peers: Mapping[str, float]) -> None:
    print(f"\n{title}")
    for name, seconds in (*peers.items(), *ours.items()):
        ratio = f"{min(peers.values()) / seconds:6.1f}x the fastest peer" if name in ours else ""
        print(f"  {name:<42}{1000 * seconds:10.2f} ms{ratio}", flush=True)
