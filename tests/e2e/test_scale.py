"""Very many functions, threads and processes. Every page fault is sampled, so the counts are exact."""
import re
from collections import Counter

import pytest

from profiles import build_with_library, rows
from support import perfcy, perfcy_json, run, stock_perf


@pytest.fixture(scope="module")
def crowds(tmp_path_factory):
    return build_with_library("crowds", tmp_path_factory.mktemp("crowds"))


def record(crowds, kind, count):
    perfcy("record", "-e", "page-faults:u", "-c", "1", "-m", "2048", "--", crowds, kind, count)
    return {f"member{number}": 1 for number in range(count)}


def perf_script(fields):
    return run(stock_perf("6.12"), "script", "-F", fields).stdout


def test_each_of_200000_jit_functions_has_its_own_sample_and_bytecode(crowds):
    expected = record(crowds, "functions", 200000)
    report = perfcy_json("report", "--sort", "symbol,srcline", "--dsos", "[JIT]")
    found = report["events"][0]["rows"]
    assert not report["lost"] and {row["symbol"]: row["self"] for row in found} == expected
    assert all(row["source"] == f"[{row['symbol'][len('member'):]}] Store" for row in found)
    assert Counter(re.findall(r"member\d+", perf_script("ip,sym"))) == expected


@pytest.mark.parametrize("kind, key", [("threads", "tid"), ("processes", "pid")])
def test_each_of_1000_has_its_own_name_and_sample(crowds, kind, key):
    expected = record(crowds, kind, 1000)
    found = [row for row in rows(f"comm,{key},symbol") if row["symbol"] == "touch"]
    assert {row["comm"]: row["self"] for row in found} == expected
    assert len({row[key] for row in found}) == 1000
    assert Counter(re.findall(r"(member\d+) .* touch$", perf_script("comm,ip,sym"), re.M)) == expected
