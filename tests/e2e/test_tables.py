"""The built-in tables against the lists that they were packed from, and 'perfcy list'."""
import re

import pytest
from machines import ARCHITECTURES, LISTS, describe_machine, machine, models_of, perfs_reading, pmu, source_of
from support import BUILD, PERFCY, need, perfcy, perfcy_json, run


def terms_of(encoding):
    # perf's generator writes None for a register that the lists give no value.
    terms = (term.split("=") for term in encoding.replace("=None", "=0").split(","))
    return sorted((name, int(value, 16 if "x" in value.lower() else 10))
                  for name, value in terms if name != "period")


def texts(entry, *keys):
    return tuple(entry.get(key) or "" for key in keys)


def expected_event(entry):
    unit, encoding = perfs_reading(entry)
    return (entry["EventName"].lower(), unit or "", terms_of(encoding),
            int(entry.get("SampleAfterValue", "0"), 0), entry.get("Deprecated") == "1",
            entry.get("PEBS") == "1", entry.get("PEBS") == "2", entry.get("Data_LA") == "1",
            texts(entry, "Topic", "BriefDescription", "PublicDescription", "ScaleUnit", "Errata"))


def listed_event(row):
    return (row["name"], row.get("pmu", ""), terms_of(row["encoding"]), row.get("period", 0),
            *(flag in row for flag in ("deprecated", "precise", "precise_only", "data_address")),
            texts(row, "topic", "description", "details", "scale", "errata"))


def expected_groups(metrics, descriptions):
    groups = {}
    for entry in metrics:
        for name in filter(None, map(str.strip, entry.get("MetricGroup", "").split(";"))):
            _, members = groups.setdefault(name.lower(), (descriptions.get(name, ""), set()))
            members.add(entry["MetricName"].lower())
    return groups


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_event_metric_and_group_comes_back_equal(architecture):
    assert models_of(architecture)
    for model in models_of(architecture):
        entries, descriptions = source_of(architecture, model)
        rows = perfcy_json("list", "--cpu", model)
        metrics = [entry for entry in entries if "MetricName" in entry]

        assert sorted(listed_event(row) for row in rows if row["kind"] == "event") == \
            sorted(expected_event(entry) for entry in entries if "EventName" in entry), model
        assert {texts(row, "name", "encoding", "scale", "description", "details", "groups", "threshold",
                      "pmu")
                for row in rows if row["kind"] == "metric"} == \
            {(*texts(entry, "MetricName", "MetricExpr", "ScaleUnit", "BriefDescription", "PublicDescription",
                     "MetricGroup", "MetricThreshold"), perfs_reading(entry)[0] or "")
             for entry in metrics}, model
        assert {row["name"].lower(): (row.get("description", ""), set(row["encoding"].split(",")))
                for row in rows if row["kind"] == "group"} == expected_groups(metrics, descriptions), model


def test_all_pmu_tables_fit_in_800_000_bytes_of_rodata():
    tables = perfcy_json("tables")
    assert sorted(tables["architectures"]) == sorted(ARCHITECTURES)
    assert tables["pmu_bytes"] <= 800_000
    image = BUILD / "pmu-tables/image.o"
    assert re.search(rf"^\.rodata +{tables['pmu_bytes'] + tables['lut_bytes']} ",
                     run(need("size"), "-A", image).stdout, re.M)
    assert ".rodata" not in re.findall(r"section '\.rela?(\S+)'", run(need("readelf"), "-r", image).stdout)
    assert (BUILD / "pmu-tables/stores/image").read_bytes() in PERFCY.read_bytes()


def test_packing_again_gives_the_same_bytes():
    packer = BUILD / "pmu-tables/packer"
    run("sh", "-c", '"$0" pmu "$1" arm64 zstd >again', packer, LISTS / "arch", env={"LC_ALL": "C.UTF-8"})
    run("cmp", "again", BUILD / "pmu-tables/stores/zstd/pmu-arm64")


@pytest.mark.parametrize("name, contents, complaint", [
    ("x86/a.lut", "add\t1\nsub 2\n", "a.lut:2: no tab"),
    ("x86/a.lut", "add\t1\nadd\t2\n", "'add' comes twice"),
    ("x86/cpu/a.json", '[{"EventName": "A",\n}]', "a.json:2:"),
    ("x86/cpu/a.json", '[{"ArchStdEvent": "B"}]', "no standard event B"),
    ("x86/cpu/a.json", '[{"EventName": "A", "UMask": "many"}]', "A: UMask is not a number"),
])
def test_the_packer_names_the_fault_in_a_bad_table(tmp_path, name, contents, complaint):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(contents)
    kind = "cost" if name.endswith(".lut") else "pmu"
    assert complaint in run(BUILD / "pmu-tables/packer", kind, tmp_path, "x86", "zstd", status=1).stderr


@pytest.mark.parametrize("model, names", [
    ("amdzen5", ["znver5", "ZNVER5", "AuthenticAMD-26-2-1", "AuthenticAMD,26,68,0"]),
    ("skylakex", ["skylake-avx512", "GenuineIntel,6,85,4"]),
    ("cascadelakex", ["cascadelake", "GenuineIntel-6-55-7"]),
    ("goldmontplus", ["goldmont-plus", "genuineintel-6-7a"]),
    ("arm/neoverse-n1", ["neoverse-n1", "0x00000000413fd0c1", "0x413FD0C1"]),
    ("arm/neoverse-n2-v2", ["neoverse-v2"]),
    ("power9", ["pwr9", "78,4610", "0x004e1202"]),
    ("cf_z16", ["z16", "IBM,3931,704,A01,3.7,002f"]),
    ("sifive/u74", ["u74", "0x489-0x8000000000000007-0x4210427"]),
])
def test_a_cpu_is_named_as_perf_or_llvm_names_it_or_by_its_id(model, names):
    expected = perfcy("list", "--cpu", model).stdout
    assert all(perfcy("list", "--cpu", name).stdout == expected for name in names)


def names_listed(*arguments, **options):
    return [row["name"] for row in perfcy_json("list", *arguments, **options)]


def test_a_pattern_is_part_of_a_name_or_a_wildcard_or_a_group():
    stalls, = perfcy_json("list", "--cpu", "skylake", "CYCLE_ACTIVITY.STALLS_L2")
    assert stalls["name"] == "cycle_activity.stalls_l2_miss"
    assert stalls["encoding"] == "event=0xa3,umask=0x5,cmask=5"
    assert names_listed("--cpu", "skylake", "inst_retired.any*") == ["inst_retired.any", "inst_retired.any_p"]
    assert names_listed("--cpu", "skylake", "topdownl1") == [
        "tma_backend_bound", "tma_bad_speculation", "tma_frontend_bound", "tma_retiring", "TopdownL1"]


def test_a_listing_has_descriptions_and_with_details_formulas():
    text = perfcy("list", "--cpu", "znver4", "branch_misprediction_ratio").stdout
    assert "Execution-time branch misprediction ratio" in text and "Formula" not in text
    assert "Formula: d_ratio(ex_ret_brn_misp, ex_ret_brn)" in \
        perfcy("list", "--cpu", "znver4", "-v", "branch_misprediction_ratio").stdout


def test_this_machine_lists_generic_sysfs_and_table_events():
    assert {"cycles", "task-clock", "uncore_imc_1/cas_count_read/", "inst_retired.any", "TopdownL1"} <= \
        set(names_listed(env=machine("skylakex")))


def test_a_system_pmu_gets_the_tables_of_its_identifier():
    env = describe_machine("0x410fd034", {
        "imx8_ddr0": pmu(4000, {"event": "config:0-7"}, {"identifier": "i.MX8MQ", "cpumask": "0"})})
    names = names_listed("imx", env=env)
    assert "imx8mq_ddr.read_cycles" in names and all(name.startswith("imx8mq") for name in names)
    event, = perfcy_json("stat", "-e", "imx8mq_ddr.read_cycles", "true", env=env)["events"]
    assert (event["pmu"], event["config"]) == ("imx8_ddr0", "0x2a")


def test_a_cpu_without_tables_still_lists_generic_events():
    result = perfcy("list", env=describe_machine("CentaurHauls-7-1-1", {}))
    assert "task-clock" in result.stdout
    assert "no PMU tables for this CPU, whose id is CentaurHauls" in result.stderr


def test_a_near_miss_suggests_names():
    result = perfcy("list", "--cpu", "skx", "inst_retierd.any", status=1)
    assert "did you mean 'inst_retired.any'" in result.stderr
    assert "did you mean 'alderlake'?" in perfcy("list", "--cpu", "adlerlake", status=2).stderr
