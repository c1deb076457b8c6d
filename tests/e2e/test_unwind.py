"""Stacks from registers and stack copies, against libgcc's unwinder in the program itself."""
import re
import struct

import pytest

from native_support import ARM64_CC, probe
from support import IS_X86, compile_c, need, run

HOST = "x86-64" if IS_X86 else "arm64"
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


class Snapshots:
    def __init__(self, mode, *flags, architecture=HOST):
        is_foreign = architecture != HOST
        program = compile_c("native/snapshots.c", "program", "-O2", *flags, *["-static"] * is_foreign,
                            compiler=ARM64_CC if is_foreign else "cc")
        self.architecture = architecture
        self.output = run(*([need("qemu-aarch64")] if is_foreign else []), program, mode).stdout
        self.maps = [f"map {start} {end} {offset} {path}" for start, end, offset, path in
                     re.findall(r"^map (\w+)-(\w+) ..x. (\w+) \S+ \d+ *(.*)", self.output, re.M)]
        self.shots = [line.split()[1:] for line in self.output.splitlines() if line.startswith("shot")]
        self.expected = [["whole", *shot[2:]] for shot in self.shots]

    def unwind(self, *more, stack_bytes=1 << 20):
        requests = [f"unwind {self.architecture} {registers} {stack[:2 * stack_bytes]}"
                    for registers, stack, *_ in self.shots]
        return [line.split() for line in probe(*self.maps, *more, *requests)]

    def assert_equal_libgccs(self, least_depth):
        # libgcc gets no further than a stub that has no rules.
        pairs = [pair for pair in zip(self.unwind(), self.expected) if len(pair[1]) > least_depth]
        assert len(pairs) > 10
        for found, expected in pairs:
            assert found == expected


def assert_whole(stacks, least_depth):
    assert stacks and all(stack[0] == "whole" and len(stack) > least_depth for stack in stacks), stacks
    assert len({tuple(stack[-least_depth:]) for stack in stacks}) == 1


@pytest.mark.parametrize("mode", ["calls", "signal"])
def test_stacks_equal_libgccs(mode):
    Snapshots(mode).assert_equal_libgccs(6)


@pytest.mark.parametrize("flags", [[], ["-mbranch-protection=standard"]])
def test_arm64_stacks_equal_libgccs_with_or_without_signed_addresses(flags):
    Snapshots("calls", *flags, architecture="arm64").assert_equal_libgccs(6)


@pytest.mark.parametrize("flags", [["-fuse-ld=lld"], NO_TABLES], ids=["lld's stubs", ".debug_frame"])
def test_stacks_are_whole_where_libgcc_has_no_rules(flags):
    assert_whole(Snapshots("calls", *flags).unwind(), 7)


def test_code_without_rules_is_unwound_by_frame_pointer():
    stacks = Snapshots("calls", *NO_TABLES, "-g0", "-fno-omit-frame-pointer").unwind()
    # A sample in a prologue can go astray.
    assert sum(stack[0] == "whole" and len(stack) > 8 for stack in stacks) > len(stacks) * 0.7


def test_a_short_copy_gives_the_inner_frames_and_says_so():
    snapshots = Snapshots("calls")
    for cut, whole in zip(snapshots.unwind(stack_bytes=128), snapshots.unwind()):
        assert cut[0] == "out-of-stack" and cut[1:] == whole[1:len(cut)] and 1 < len(cut) < len(whole)


def eh_frame(address, *functions):
    """A table at the address for functions that start with push rbp."""
    table = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    for start in functions:
        table += struct.pack("<IIiI", 20, len(table) + 4, start - address - len(table) - 8, 10)
        table += b"\0\x41\x0e\x10\x86\2\0\0"
    return table + bytes(4)


@pytest.mark.skipif(not IS_X86, reason="the generated code is x86-64")
def test_jit_frames_unwind_by_their_records_as_v8_and_llvm_lay_them_out():
    snapshots = Snapshots("jit")
    code = int(re.search(r"^code (\w+)", snapshots.output, re.M)[1], 16)
    assert {stack[0] for stack in snapshots.unwind()} == {"lost"}
    v8 = eh_frame(code + 16, code) + b"\1\x1b\3\x3b" + bytes(16)
    llvm = b"\1\x0c\xff\xff" + struct.pack("<Q", code - 4096)[:4] + eh_frame(code - 4096, code + 64, code)
    for record, header_size in (v8, 20), (llvm, 8):
        stacks = snapshots.unwind(f"jit {code:x} a {header_size:x} {record.hex()}")
        assert_whole(stacks, 4)
        assert all(f"{code + 8:x}" in stack for stack in stacks)
