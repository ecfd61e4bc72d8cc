import os
import statistics
import time


def median_ms(work, repeats=7, warm_up=True):
    times = []
    for _ in range(repeats + warm_up):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[warm_up:])


def ms_since_launch():
    return 1000 * (time.time() - float(os.environ["LAUNCHED_AT"]))


def resident_mb():
    import psutil

    return psutil.Process().memory_info().rss / 1e6


def _shown(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f}"


def report(name, ours, peer=None, theirs=None, unit="ms"):
    against = f"{peer} | {_shown(theirs)} {unit} | {theirs / ours:.1f}×" if peer else " | | "
    print(f"| {name} | {_shown(ours)} {unit} | {against} |", flush=True)
