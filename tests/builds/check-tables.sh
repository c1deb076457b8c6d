#!/usr/bin/env bash
# Builds each choice of tables in place and checks what the program then holds. Each is only a link.
# Needs scripts/test to have run, and leaves the build as it was.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath -m "${PERFCY_BUILD:-$top/build}")
perfcy=$build/perfcy/perfcy
work=$(mktemp -d)
trap 'rm -rf "$work"; make -s -C "$build" perfcy/perfcy >/dev/null' EXIT

fail() {
	echo "check-tables: with $choice: $*" >&2
	exit 1
}

build_with() {
	choice=$*
	make -s -j"$(nproc)" -C "$build" "$@" perfcy/perfcy >"$work/log" 2>&1 || fail "$(cat "$work/log")"
}

# holds STORE...: those and no others.
holds() {
	local found
	found=$("$perfcy" tables | sed -En 's/^(\w+) (PMU|cost) tables:.*/\L\2-\1/p' | xargs)
	[ "$found" = "$*" ] || fail "it holds '$found', not '$*'"
}

# refuses WORDS ARGUMENT...: perfcy fails and says so.
refuses() {
	if "$perfcy" "${@:2}" >"$work/log" 2>&1 || ! grep -qF "$1" "$work/log"; then
		fail "'perfcy ${*:2}' did not fail with '$1': $(head -n 3 "$work/log")"
	fi
}

works() {
	"$perfcy" "$@" >"$work/log" 2>&1 || fail "$(cat "$work/log")"
}

x86_cost=(estimate --cpu znver4 --hex 4801d8)
arm64_cost=(estimate --cpu neoverse-n1 --hex 0000018b)

build_with LUT_ARCH=all
holds pmu-{arm64,nds32,powerpc,riscv,s390,x86} cost-{arm64,x86}
cp "$perfcy" "$work/all"

build_with LUT_ARCH=x86
holds pmu-x86 cost-x86
works list --cpu alderlake inst_retired.any
works "${x86_cost[@]}"
refuses LUT_ARCH=arm64 list --cpu neoverse-n1
refuses LUT_ARCH=arm64 "${arm64_cost[@]}"

build_with LUT_ARCH=arm64
holds pmu-arm64 cost-arm64
works list --cpu neoverse-n1 inst_retired
works "${arm64_cost[@]}"
refuses LUT_ARCH=x86 list --cpu znver5
refuses LUT_ARCH=x86 "${x86_cost[@]}"
PERF_CPUID=GenuineIntel-6-97 refuses LUT_ARCH=x86 stat -e inst_retired.any_p true
[ $(($(stat -c %s "$work/all") - $(stat -c %s "$perfcy"))) -gt 500000 ] || fail "it is no smaller"

build_with LUT_ARCH="x86 arm64"
holds pmu-{arm64,x86} cost-{arm64,x86}

build_with LUT_ARCH=mips
grep -q "no tables for mips" "$work/log" || fail "make did not say that there are none"
holds

choice=LUT_ARCH=amr64
if make -s -C "$build" "$choice" perfcy/perfcy >"$work/log" 2>&1 ||
	! grep -q "The choices are: all x86 arm64" "$work/log"; then
	fail "make did not list the choices"
fi

build_with TABLE_COMPRESS=none
"$perfcy" tables | grep -x "Compression: none" >/dev/null || fail "it is compressed"
PYTHONDONTWRITEBYTECODE=1 PERFCY_BUILD=$build pytest-3 -q -p no:cacheprovider \
	"$top/tests/e2e/test_tables.py" -k comes_back_equal

build_with KERNEL_SOURCE=
holds cost-{arm64,x86}
works stat -e task-clock true
refuses with-kernel-source list --cpu alderlake

build_with LUT_ARCH=all
cmp -s "$perfcy" "$work/all" || fail "the program differs from the first build"
echo "check-tables: every choice of tables holds what it should"
