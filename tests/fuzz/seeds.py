"""Writes the first inputs of one fuzz target: seeds.py TARGET FOLDER.

It prints the environment that the target needs. With PERFCY_CORPUS set, public files join them.
"""
import io
import os
import struct
import sys
import tarfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import jit_files as jit  # noqa: E402
import machines  # noqa: E402
import perf_data  # noqa: E402
from support import SOURCE  # noqa: E402
from test_lut_gen import INSN_BENCH, UOPS_INFO  # noqa: E402

SEPARATOR = b"\n--8<--\n"
LARGEST_PUBLIC_FILE = 40000
X86_LOOP = bytes.fromhex("554889e531c0480307480fafc1f3a4c5fd58c1e8f0ffffff48ffce75e95dc3")
ARM_LOOP = bytes.fromhex("fd7bbfa9fd030091028440f8637c029b210400f1a1ffff54fd7bc1a8c0035fd6")
CODE_DUMP = "--- FUNCTION:0 [hot] ---\nProlog\n[0] Push: 3  @ a.svm:1\n[1] Add  (inlined from f)\nEpilog\n"


def as_bytes(part):
    return part.encode() if isinstance(part, str) else part


def public(pattern):
    files = Path(os.environ["PERFCY_CORPUS"]).glob(pattern) if os.environ.get("PERFCY_CORPUS") else []
    return [[file.read_bytes()] for file in sorted(files) if file.stat().st_size <= LARGEST_PUBLIC_FILE]


def listed_dump(code=X86_LOOP, machine=62):
    lines = jit.debug(0x1000, (0, 2), (4, 3), (12, 4), (28, 5), (len(code), 5), file=b"jit-7-codedump.txt")
    return (jit.header(machine=machine) + lines + jit.load(0x1000, len(code), "hot", code=code)
            + jit.load(0x2000, 8, "cold") + jit.move(0x2000, 0x3000, 8) + jit.record(3, b""))


def recording():
    for fields in (0, perf_data.CALLCHAIN, perf_data.CALLCHAIN | perf_data.READ):
        data = perf_data.PerfData([(1, 0), (0, 0)], fields)
        data.comm(7, "program", is_exec=True)
        data.map(7, 0x1000, 0x3000)
        data.map(7, 0x8000, 0x1000, "/gone/jit-7.dump")
        data.map(7, 0x9000, 0x1000, "/gone/library.so")
        data.fork(8, 7, 2)
        for time, address in enumerate([0x1006, 0x1009, 0x3001, 0x9001], 2):
            data.sample(7 + time % 2, address, time, 5, time % 2, callers=[0x1018], counts=[time, 2 * time])
        data.side_band(2, struct.pack("<QQ", 1, 3), 7, 9)
        data.write("seed")
        yield Path("seed").read_bytes(), listed_dump()
        yield data.piped(), listed_dump()
        data.records = [perf_data.compressed(perf_data.zstd_frame(b"".join(data.records)))]
        yield [data.piped()]
    data = perf_data.PerfData()
    data.side_band(1, struct.pack("<iIQQQ", -1, 0, 0x1000, 0x9000, 0x1000)
                   + perf_data.padded("[kernel.kallsyms]_text"), 0, 0, misc=1)
    data.add(9, struct.pack("<QQIIQQ", 1, 0x2001, 7, 7, 1, 1), misc=1)
    yield data.piped(), "", "1000 T _text\n2000 t schedule\n3000 t probe\t[module]\n"
    yield from public("perf/*")


def jitdump():
    notes = jit.notes((1, 0x1000, struct.pack("<II", 29, 2)), (2, 0x1000, struct.pack("<II2s", 4, 8, b"f")),
                      (3, 0x2000, struct.pack("<Q", 9)))
    for code, machine in (X86_LOOP, 62), (ARM_LOOP, 183):
        yield listed_dump(code, machine), notes, CODE_DUMP
        yield [jit.header(machine=machine) + jit.unwinding(len(code))
               + jit.load(0x1000, len(code), code=code)]
    yield [jit.header(jit.V8) + b"".join(
        jit.debug(address, (0x40, 1, 13), (0x44, 2, 3, b"b.js"), (0x48, 2, 5, b"\xff"))
        + jit.load(address, len(X86_LOOP), f"JS:{tier}hot a.js:1:13", code=X86_LOOP)
        for address, tier in [(0x1000, "^"), (0x2000, "+"), (0x3000, "*")])]
    yield from public("jitdump/*")


def map_and_scopes():
    scopes = jit.scopes([(1, 0, b"compile"), (1, 1, b"emit"), (3, 0, b"bytes"), (2, 2, b""), (2, 4, b"")])
    yield "1000 20 JS:*hot a.js:1:13\n0x2000 0X10 py::f:/a b.py\r\n\n1010 8 again", scopes + scopes, scopes
    yield ["\ufeff7F00 FF Lé;::f\n"]


def callgrind():
    yield ("# callgrind format\nversion: 1\ncreator: perfcy-1\ncmd: a b\n# perfcy: version 1\n"
           "# perfcy: architecture x86-64\n# perfcy: table skylake\npositions: instr line\nevents: Ir Cy\n"
           "ob=(1) [JIT]\nfl=(1) a.c\nfn=(1) hot\n# perfcy: code 0x1000 31 1 jit-7.dump\n0x1000 1 5 125\n"
           "+6 2 50 900\ncob=(2) /gone/b.so\n# perfcy: build-id 0a0b\ncfi=(2) b.c\ncfn=(2) g\n"
           "calls=2 0x40 7\n+13 * 20 30\n"
           "ob=(2)\nfl=(2)\nfn=(2)\n0x40 7 20 30\ntotals: 75 1055\n"), listed_dump()
    yield ["events: A\nfn=f\n1 1\ncfn=g\ncalls=1 1\n1 9\nfn=g\n1 5\ncfn=f\ncalls=1 1\n+1 4\njump=1 2\n3\n"]
    yield from public("callgrind/*")


def archive():
    for profile, dump in next(recording()), next(callgrind()):
        members = {"perfcy-archive": b"version 1\nprofile perf.data\nfolder perf.data.jit/1\n",
                   "perf.data": as_bytes(profile), "perf.data.jit/1/jit-7.dump": dump}
        stream = io.BytesIO()
        with tarfile.open(fileobj=stream, mode="w") as tar:
            for name, contents in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(contents)
                tar.addfile(member, io.BytesIO(contents))
            size = stream.tell()
        yield [stream.getvalue()[:size + 1024]]


def cost():
    for code, name, forms in [(X86_LOOP, "x86/skylake", ("add r64,m64\t", "imul r64,r64\t", "dec ~")),
                              (ARM_LOOP, "arm64/neoverse-n1", ("mul x,x,x\t", "subs ~"))]:
        rows = (SOURCE / f"lut-gen/tables/{name}.lut").read_text().splitlines(keepends=True)
        yield [code]
        yield code, "".join(row for row in rows if row.startswith(("@", *forms)))
    yield ["0x48,0x1,0xd8 48 01D8 \\x48\\x01"]
    for forms in sorted(SOURCE.glob("lut-gen/forms/*.tsv")):
        examples = [bytes.fromhex(row.split("\t")[1]) for row in forms.read_text().splitlines()[1:]]
        yield from ([b"".join(examples[first:first + 30])] for first in range(0, len(examples), 30))


def importers():
    yield UOPS_INFO, INSN_BENCH
    yield ("", "", "adc r32,i\t83d0ff\nadc r16,i\t6683d000\n",
           "[0] - Zn3ALU0:1\n[1] - Zn3Load:2\n[2] - Zn3Any:3 Zn3ALU0, Zn3Load\nInstruction Info:\n"
           "1 5 0.33 * 1 Zn3ALU0,Zn3Any[2] ADC32ri8 adcl $-1, %eax\n"
           f"1 1 0.25 1 Zn3Any MOV32ri movl ${0x7e570000}, %r15d\n",
           "@format\t1\n@width\t6\nadc r32,i\t2 1 1 1 0 L\n")


def events():
    yield ["(a + cpu@b\\,c\\=1@ * 2e3) / max(#smt_on, d_ratio(x, 0))"
           " if has_event(y) > 1 else -source_count(z) % 2"]
    yield "1", "{cycles:u,instructions:kpp}:W,r1a3,L1-dcache-load-misses,cpu-clock/period=100,name='a b'/"
    yield "1", "cpu_core/event=0xc2,umask=1,cmask=2,inv/u,inst_retired.any,uncore_imc/cas_count_read/", "IPC"
    yield "1", "duration_time,mem:0x1000/8:rw,cpu_atom/r1a/", "TopdownL1,tma_retiring"


def main(target, folder):
    os.chdir(folder)
    Path("corpus").mkdir(exist_ok=True)
    for number, parts in enumerate(globals()[target]()):
        Path(f"corpus/seed-{number}").write_bytes(SEPARATOR.join(map(as_bytes, parts)))
    print(f"PERFCY_SOURCE={SOURCE}")
    cpu_id, pmus = machines.MACHINES["alderlake"]
    uncore = machines.MACHINES["skylakex"][1]["uncore_imc_0"]
    for name, value in machines.describe_machine(cpu_id, {**pmus, "uncore_imc_0": uncore}).items():
        print(f"{name}={value}")


if __name__ == "__main__":
    main(*sys.argv[1:])
