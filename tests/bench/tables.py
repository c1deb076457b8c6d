#!/usr/bin/python3
"""What compression adds to resolving an event and a top-down group of Alder Lake in a new process.

Needs scripts/test to have run. The target is under 500 microseconds.
"""
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from machines import LISTS, machine  # noqa: E402
from support import BUILD, SOURCE, run  # noqa: E402

EVENT, GROUPS, RUNS = "mem_load_retired.l3_miss", ["TopdownL1", "TopdownL2", "TopdownL4"], 101


def make_variable(name):
    return shlex.split(run("make", "-s", "-C", BUILD, f"print-{name}").stdout)


def link(compression):
    """The benchmark with stores of its own, so that the build stays as it is."""
    folder = Path(compression).resolve()
    (folder / "pmu-tables/stores").mkdir(parents=True)
    with open(folder / "pmu-tables/stores/image", "wb") as image:
        for arguments in (["catalogue", "", LISTS / "arch"], ["pmu", LISTS / "arch", "x86", compression]):
            subprocess.run([BUILD / "pmu-tables/packer", *arguments], stdout=image, check=True)
    run("cc", "-c", SOURCE / "pmu-tables/image.c", cwd=folder)
    run("cc", "-O2", *make_variable("AM_CPPFLAGS"), "-o", folder / "bench", SOURCE / "tests/bench/tables.c",
        folder / "image.o", *make_variable("PERFCY_LIBS"), cwd=BUILD)
    return folder / "bench"


def measure():
    programs, env = [link("none"), link("zstd")], machine("alderlake")
    for group in GROUPS:
        pairs = [[list(map(int, run(program, EVENT, group, env=env).stdout.split())) for program in programs]
                 for _ in range(RUNS)]
        plain, packed = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
        _, event_blocks, group_blocks = pairs[0][1]
        print(f"{EVENT} and {group}: {packed} us compressed, {plain} us not, {packed - plain} us more "
              f"({packed / plain:.2f}x); {event_blocks} + {group_blocks} blocks")


with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    measure()
