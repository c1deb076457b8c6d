#!/usr/bin/python3
"""How much longer each command takes for ten times the samples, or the JIT functions.

Needs scripts/test to have run. The target is at most twelve times. Times are the least CPU time of RUNS,
taken in turn on the two sizes.
"""
import os
import random
import resource
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import jit_files as jit  # noqa: E402
from perf_data import CALLCHAIN, PID, PerfData  # noqa: E402
from support import WORKLOADS, perfcy  # noqa: E402

RUNS = int(os.environ.get("RUNS", 5))
SIZE = 32
COMMANDS = [["report"], ["report", "--children"], ["report", "--sort", "srcline"],
            ["export", "-o", "profile.html"], ["inject", "-o", "finished"]]


def write(functions, samples):
    """Samples fall at random in the functions, each of which has two lines and one chain of callers."""
    chance, data = random.Random(1), PerfData(fields=CALLCHAIN)
    starts = [0x100000 + SIZE * number for number in range(functions)]
    Path("jit-7.dump").write_bytes(jit.header() + b"".join(
        jit.debug(start, (0, start), (8, start + 1), (SIZE, start + 1)) + jit.load(start, SIZE, f"f{start}")
        for start in starts))
    data.comm(PID, "program")
    data.map(PID, starts[0], SIZE * functions)
    data.map(PID, 0x1000, 1, "jit-7.dump")
    for time in range(2, samples + 2):
        number = chance.randrange(functions)
        data.sample(PID, starts[number] + time % 2 * 8, time,
                    callers=[starts[number >> shift] + 4 for shift in (3, 6, 9)])
    data.write()


def record_node(functions):
    perfcy("record", "-g", "node", "--allow-natives-syntax", WORKLOADS / "many.js", functions, timeout=None)


def cpu_time(folder, command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with chdir(folder):
        perfcy(*command)
        shutil.rmtree("finished.jit", ignore_errors=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(what, make, size):
    print(what)
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for folder, times in (small, 1), (large, 10):
            with chdir(folder):
                make(size * times)
        for command in COMMANDS:
            rounds = [(cpu_time(small, command), cpu_time(large, command)) for _ in range(RUNS)]
            before, after = map(min, zip(*rounds))
            print(f"  {' '.join(command):24} {before:6.3f} s {after:6.3f} s {after / before:5.1f} times", flush=True)


compare("100,000 and 1,000,000 samples in 1,000 functions", lambda samples: write(1000, samples), 100000)
compare("20,000 and 200,000 functions under Node", record_node, 20000)
compare("as many functions with two samples each, in random order", lambda count: write(count, 2 * count), 20000)
