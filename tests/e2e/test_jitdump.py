"""perfcy jitdump, on public dumps and on small ones that have one quirk each."""
import random
import struct
from pathlib import Path

import pytest

from jit_files import V8, debug, header, load, record
from support import corpus, corpus_figure, perfcy, perfcy_json


def describe(*records, padding=0):
    Path("jit-7.dump").write_bytes(header(padding) + b"".join(records))
    return perfcy_json("jitdump", "--lines", "jit-7.dump")


def lines(description, function=-1):
    table = description["functions"][function]["lines"]
    return [(line["offset"], line["file"], line["line"]) for line in table]


def warns(description, text):
    return any(text in warning for warning in description["warnings"])


@pytest.mark.parametrize("name", ["jitlink", "julia", "nodejs", "php"])
def test_public_dumps_have_the_loads_that_another_reader_counts(name):
    description = perfcy_json("jitdump", corpus(f"jitdump/{name}.dump"))
    assert description["loads"] == corpus_figure(f"jitdump/{name}.dump")
    assert not description["truncated"]
    assert warns(description, "0x40") == (name != "php")
    assert not warns(description, "inlined")


def test_a_public_map_has_the_entries_that_another_reader_counts():
    name = "perfmap/perf-42.map"
    assert perfcy_json("jitdump", corpus(name))["entries"] == corpus_figure(name)


def test_jitlinks_lines_pair_with_their_loads_by_address():
    description = perfcy_json("jitdump", "--lines", corpus("jitdump/jitlink.dump"))
    assert [lines(description, i) for i in range(3)] == [[(0, "/app/example.c", line)] for line in (2, 6, 10)]


def test_a_moved_dump_finds_its_code_dump_beside_it():
    description = perfcy_json("jitdump", "--lines", corpus("walrus/jit-4177.dump"))
    assert lines(description, 1)[1] == (22, str(corpus("walrus/jit-4177-codedump.txt")), 3)


def test_a_faultless_dump_draws_no_remark():
    description = describe(debug(0x1000, (0, 1), (8, 2), (16, 2)), load(0x1000, 16), record(3, b""))
    assert lines(description) == [(0, "a.js", 1), (8, "a.js", 2)]
    assert description["warnings"] == description["notes"] == []
    assert "Nothing is wrong" in perfcy("jitdump", "jit-7.dump").stdout


def test_the_whole_dump_decides_whether_lines_are_biased():
    either_way = debug(0x1000, (0x50, 1), (0x60, 2)), load(0x1000, 0x100)
    biased = describe(*either_way, debug(0x2000, (0x40, 1), (0x48, 2)), load(0x2000, 16))
    assert lines(biased, 0) == [(0x10, "a.js", 1), (0x20, "a.js", 2)]
    plain = describe(*either_way, debug(0x2000, (0, 1)), load(0x2000, 16))
    assert lines(plain, 0) == [(0x50, "a.js", 1), (0x60, "a.js", 2)]
    closed = describe(debug(0x1000, (0x40, 1), (0x100, 1)), load(0x1000, 0x100))
    assert lines(closed) == [(0x40, "a.js", 1)]


@pytest.mark.parametrize("garbage", [
    b"\x94\xac\x7f\0\0\0\x01\0x.js", b"\0" * 12, b"\xe9\xd0Q\xba\x80\x84\x14\xcdx.js"])
def test_a_garbage_file_name_is_taken_from_the_functions_name(garbage):
    description = describe(debug(0x1000, (0x40, 1), (0x48, 5), file=garbage),
                           load(0x1000, 16, "JS:*get hot /my dir/x.js:1:13"), padding=V8)
    assert lines(description) == [(0, "/my dir/x.js", 1), (8, "/my dir/x.js", 5)]
    assert warns(description, "garbage")


def test_baseline_code_has_no_lines():
    description = describe(debug(0x1000, (0x40, 2), (0x43, 3)),
                           load(0x1000, 99, "JS:^hot a.js:1:13"), padding=V8)
    assert lines(description) == [] and warns(description, "baseline")


@pytest.mark.parametrize("tier, inlined", [("*", (4, "b.js", 70)), ("+", (4, None, 0))])
def test_inlined_lines_do_not_stay_with_the_callers_script(tier, inlined):
    description = describe(
        debug(0x1000, (0x40, 2, 5)), load(0x1000, 16, "JS:^caller a.js:1:13"),
        debug(0x2000, (0x40, 70, 9), file=b"b.js"), load(0x2000, 16, "JS:^callee b.js:69:1"),
        debug(0x3000, (0x40, 1, 13), (0x44, 70, 9), (0x48, 2, 5), (0x50, 2, 5)),
        load(0x3000, 16, f"JS:{tier}caller a.js:1:13"), padding=V8)
    assert lines(description) == [(0, "a.js", 1), inlined, (8, "a.js", 2)]


def test_script_names_that_come_one_entry_late_are_moved_back():
    description = describe(
        debug(0x1000, (0x40, 2, 5)), load(0x1000, 16, "JS:^caller a.js:1:13"),
        debug(0x2000, (0x40, 70, 9), file=b"b.js"), load(0x2000, 16, "JS:^callee b.js:69:1"),
        debug(0x3000, (0x40, 1, 13), (0x44, 70, 9), (0x48, 2, 5, b"b.js")),
        load(0x3000, 16, "JS:*caller a.js:1:13"), padding=V8)
    assert lines(description) == [(0, "a.js", 1), (4, "b.js", 70), (8, "a.js", 2)]


@pytest.mark.parametrize("names", ["aabba", "abbaa"])
def test_without_baseline_code_the_jumps_in_lines_show_whether_names_are_late(names):
    entries = [(0x40 + i, line, 1, name.encode())
               for i, (line, name) in enumerate(zip([1, 70, 71, 2, 3], names))]
    description = describe(debug(0x1000, *entries), load(0x1000, 16, "JS:*caller a:1:1"), padding=V8)
    assert lines(description)[:4] == [(0, "a", 1), (1, "b", 70), (2, "b", 71), (3, "a", 2)]


def test_maglevs_peeled_loop_and_slow_paths_have_no_lines():
    loop = [(0x50 + i, 3, 3) for i in range(12)]
    description = describe(debug(0x1000, (0x40, 3, 21), (0x48, 5, 5), *loop, (0x60, 8, 3), (0x64, 8, 12)),
                           load(0x1000, 99, "JS:o+hot a.js:1:13"), padding=V8)
    assert lines(description) == [(0, "a.js", 3), (8, "a.js", 5), (16, None, 0), (32, "a.js", 8),
                                  (36, None, 0)]


def test_reading_goes_on_after_the_end_of_a_record_that_was_written_twice():
    first = load(0x1000, 40, "first")
    description = describe(first, first[-30:], load(0x2000, 16, "second"))
    assert [function["name"] for function in description["functions"]] == ["first", "second"]
    assert warns(description, "no record") and not description["truncated"]


def test_a_modules_url_becomes_its_path():
    description = describe(debug(0x1000, (0, 1), file=b"file:///my%20dir/a.mjs"), load(0x1000, 16))
    assert lines(description) == [(0, "/my dir/a.mjs", 1)]


def test_erlangs_early_first_entry_starts_the_function():
    description = describe(debug(0x1000, (-50, 3), (48, 5), (208, 0, 0, b"")), load(0x1000, 208))
    assert lines(description) == [(0, "a.js", 3), (48, "a.js", 5)]


def test_lines_that_are_late_unsorted_or_abbreviated_are_still_used():
    description = describe(load(0x1000, 16), debug(0x1000, (8, 2), (0, 1, 0, b"\xff"), (99, 3)))
    assert lines(description) == [(0, "a.js", 1), (8, "a.js", 2)]
    assert warns(description, "after their load") and warns(description, "out of order")


def test_a_dump_shared_with_forked_workers_is_read_past_its_first_close():
    description = describe(load(0x1000, 16), record(3, b""), load(0x1000, 16, pid=8), record(3, b""))
    assert description["loads"] == 2 and description["reused_addresses"] == 1
    assert warns(description, "CODE_CLOSE") and warns(description, "index that was used before")


def test_unknown_and_malformed_records_are_skipped_and_named():
    description = describe(record(77, b"abc"), record(0, b"short"), load(0x1000, 16))
    assert description["loads"] == 1
    assert warns(description, "unknown type in 1 record, at offset 40") and warns(description, "at offset 59")


@pytest.mark.parametrize("tail, truncated, text", [
    (load(0x2000, 16)[:-1], True, "cut short"), (b"\0" * 64, False, "only zeros"),
    (b"\1" + b"\0" * 63, True, "damaged")])
def test_a_bad_end_is_told_apart(tail, truncated, text):
    description = describe(load(0x1000, 16), tail)
    assert (description["loads"], description["truncated"]) == (1, truncated) and warns(description, text)


@pytest.mark.parametrize("contents, text", [
    (b"\x7fELF" + b"\0" * 99, "a program, not a jitdump or perf map"), (b"JiTD" + b"\0" * 99, "big-endian"),
    (header(version=9), "version 9")])
def test_a_file_that_cannot_be_read_is_refused_with_the_reason(contents, text):
    Path("file").write_bytes(contents)
    result = perfcy("jitdump", "--json", "--lines", "file", status=1)
    assert text in result.stderr and result.stdout == ""


def test_names_cannot_reach_the_terminal():
    describe(load(0x1000, 16, "a\x1b[2Jb"))
    assert "a\\x1b[2Jb" in perfcy("jitdump", "--functions", "jit-7.dump").stdout


def test_damaged_bytes_never_crash_it():
    whole = header(V8) + debug(0x1000, (0x40, 1), (0x48, 5)) + load(0x1000, 16, "JS:*hot a.js:1:13")
    whole += record(4, struct.pack("<4Q", 8, 4, 0, 0))
    whole += record(1, struct.pack("<6Q", 7, 9, 0x1000, 9, 16, 0x1000))
    generator = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[generator.randrange(40, len(whole))] = generator.choice([0, 1, 0x7F, 0x80, 0xFF])
        Path("jit-7.dump").write_bytes(damaged)
        assert perfcy_json("jitdump", "--lines", "jit-7.dump")["loads"] <= 2
