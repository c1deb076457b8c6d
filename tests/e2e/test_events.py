"""What -e means, against what perf 6.12 asks of the kernel for the same words."""
import re
import struct
import sys
from pathlib import Path

import pytest
from machines import AMD, MACHINES, describe_machine, machine, perfs_reading, pmu, source_of
from support import IS_X86, perfcy, perfcy_json, run, stock_perf


def encodings(events, env):
    rows = perfcy_json("stat", "-e", ",".join(events), "true", env=env)["events"]
    return [(row["type"], int(row["config"], 16), int(row["config1"], 16)) for row in rows]


def perfs_encodings(events, env):
    """perf shows each attribute that it tries, before the kernel turns it down."""
    log = run(stock_perf("6.12"), "stat", "-vv", "-e", ",".join(events), "true", env=env, status=None).stderr
    found = []
    for attribute in re.findall(r"^perf_event_attr:\n((?:  .*\n)+)", log, re.M):
        fields = dict(re.findall(r"(\w+)(?: \})? +(0x\w+|\d+)", attribute))
        found.append(tuple(int(fields.get(name, "0"), 0) for name in ("type", "config", "config1")))
    return found


def chunks(items, size=400):
    return (items[start:start + size] for start in range(0, len(items), size))


@pytest.mark.parametrize("model", ["skylakex", "alderlake", "amdzen4", "arm/neoverse-n2-v2"])
def test_every_core_event_is_encoded_as_perf_encodes_it(model):
    env, is_arm = machine(model), model.startswith("arm/")
    core = next(iter(MACHINES[model][1]))
    events = []
    for entry in source_of("arm64" if is_arm else "x86", model)[0]:
        unit, terms = perfs_reading(entry)
        if "EventName" in entry and unit in (None, "cpu_core", "cpu_atom"):
            name = f"{unit}/{entry['EventName']}/" if unit else entry["EventName"]
            # perf knows the names of its own architecture only. For others it gets its generator's terms.
            events.append((name, name if is_arm != IS_X86 else f"{unit or core}/{terms}/"))
    assert len(events) > 100
    for chunk in chunks(events):
        ours, theirs = zip(*chunk)
        assert encodings(ours, env) == perfs_encodings(theirs, env)


@pytest.mark.skipif(not IS_X86, reason="only an x86 perf knows these CPUs")
@pytest.mark.parametrize("model, event", [
    ("amdzen4", "cpu/event=0x1c2,umask=3,inv,cmask=16/u"),
    ("amdzen4", "r1a3"),
    ("amdzen4", "cpu/r1a3/"),
    ("amdzen4", "cpu/config=5,config1=0x77/"),
    ("amdzen4", "cpu/ex_ret_instr,cmask=2/"),
    ("amdzen4", "ex_ret_instr/edge/k"),
    ("amdzen4", "dTLB-load-misses,L1-dcache-stores,LLC-prefetches,branch-load-misses,ref-cycles,faults"),
    ("alderlake", "instructions,L1-icache-load-misses"),
    ("alderlake", "br_inst_retired.all_branches"),
    ("alderlake", "cpu_atom/cycles/,cpu_core/slots/"),
])
def test_terms_raw_and_generic_events_are_encoded_as_perf_encodes_them(mock_pmu, model, event):
    ours = encodings([event], machine(model))
    theirs = perfs_encodings([event], {**machine(model), **mock_pmu})
    # On a hybrid CPU perf first opens cycles on each half, to see whether a config may name a PMU.
    probes = [(0, 4000 << 32, 0), (0, 4001 << 32, 0)]
    assert sorted(ours) == sorted(theirs[2:] if sorted(theirs[:2]) == probes else theirs)


def test_a_name_means_both_halves_of_a_hybrid_cpu_unless_only_one_has_it():
    rows = perfcy_json("stat", "-e", "cycles:u,inst_retired.any,uops_retired.slots,cpu/event=1/,cs", "true",
                       env=machine("alderlake"))["events"]
    assert [row["name"] for row in rows] == [
        "cpu_atom/cycles/u", "cpu_core/cycles/u", "cpu_atom/inst_retired.any/", "cpu_core/inst_retired.any/",
        "cpu_core/uops_retired.slots/", "cpu_atom/event=1/", "cpu_core/event=1/", "cs"]


@pytest.mark.parametrize("event, complaint", [
    ("ex_ret_instt", "did you mean 'ex_ret_instr'?"),
    ("cpu/ex_ret_instt/", "did you mean 'ex_ret_instr'?"),
    ("cycels", "did you mean 'cycles'?"),
    ("cpo/event=1/", "did you mean 'cpu'?"),
    ("cpu/evnt=1/", "cpu has no term 'evnt'; its terms are cmask, edge, event, inv, umask, config"),
    ("cpu/umask=0x100/", "umask: 0x100 is too large; the most is 0xff"),
    ("cpu/event=c0/", "event needs a number"),
    ("cpu/event=1", "closing '/'"),
    ("cycles:z", "'z' is not a list of modifiers"),
    ("cycles:pppp", "the most precise is :ppp"),
    ("{cycles,instructions", "closing '}'"),
    ("cycles,,instructions", "name is missing"),
    ("branch_misprediction_ratio", "is a metric"),
])
def test_a_bad_event_says_what_is_wrong(event, complaint):
    assert complaint in perfcy("stat", "-e", event, "true", env=machine("amdzen4"), status=2).stderr


def test_a_damaged_format_is_an_error():
    env = describe_machine("AuthenticAMD-25-11-1", {"cpu": pmu(4000, {**AMD, "event": "config:70-3"})})
    result = perfcy("stat", "-e", "cpu/event=1/", "true", env=env, status=2)
    assert "its format 'config:70-3'" in result.stderr


SPIN = [sys.executable, "-S", "-c", "sum(range(5_000_000))"]


def test_record_samples_an_event_of_the_tables():
    # The kernel's software PMU is number 1, and its event 0 is cpu-clock. The code goes where it is ignored.
    env = describe_machine("AuthenticAMD-25-11-1", {"cpu": pmu(1, {"event": "config1:0-11"})})
    perfcy("record", "-e", "EX_RET_INSTR:u", *SPIN, env=env)
    event, = perfcy_json("report")["events"]
    assert event["name"] == "EX_RET_INSTR:u" and event["total"] > 0
    assert re.search(r"config1 \}: 0xc0\b", run(stock_perf("6.12"), "evlist", "-v").stdout)


def test_record_says_why_it_cannot_sample_an_event_of_the_tables():
    env = describe_machine("AuthenticAMD-25-11-1", {})
    result = perfcy("record", "-e", "ex_ret_instr", "true", env=env, status=None)
    assert result.returncode and "no hardware counters" in result.stderr


def section_of(recording, feature):
    """The offset and size of a part of the header, by perf.data-file-format.txt."""
    data_offset, data_size = struct.unpack_from("<2Q", recording, 40)
    features = int.from_bytes(recording[72:104], "little")
    assert features >> feature & 1
    earlier = bin(features & ((1 << feature) - 1)).count("1")
    return struct.unpack_from("<2Q", recording, data_offset + data_size + 16 * earlier)


@pytest.mark.parametrize("cpu_id, config, name", [
    ("GenuineIntel,6,85,4", 0x20d1, "mem_load_retired.l3_miss"),
    ("AuthenticAMD,26,2,1", 0xc3, "ex_ret_brn_misp"),
    ("0x00000000413fd0c1", 0x17, "l2d_cache_refill"),
    ("CentaurHauls,7,1,1", 0x17, "r17"),
])
def test_a_raw_event_recorded_on_another_machine_is_named_from_its_cpu_id(cpu_id, config, name):
    header_cpu_id, header_event_description, raw_type = 9, 12, 4
    run(stock_perf("6.12"), "record", "--no-bpf-event", "-N", "-o", "perf.data",
        "-e", f"cpu-clock/name=x{config:x}/u", *SPIN)
    recording = bytearray(Path("perf.data").read_bytes())
    id_offset, id_size = section_of(recording, header_cpu_id)
    recording[id_offset + 4:id_offset + id_size] = cpu_id.encode().ljust(id_size - 4, b"\0")
    description, _ = section_of(recording, header_event_description)
    recording[recording.index(f"x{config:x}\0".encode(), description)] = ord("r")
    for attribute in (struct.unpack_from("<Q", recording, 24)[0], description + 8):
        struct.pack_into("<I", recording, attribute, raw_type)
        struct.pack_into("<Q", recording, attribute + 8, config)
    Path("foreign.data").write_bytes(recording)
    assert [event["name"] for event in perfcy_json("report", "-i", "foreign.data")["events"]] == [name]
