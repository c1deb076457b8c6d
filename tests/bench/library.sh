#!/usr/bin/env bash
# What libperfcy-jitdump costs as a shared library, off and on. It writes 550 MB under TMPDIR.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$top/jitdump/amalgamate.sh" .
cc -O2 -fPIC -shared -pthread -o libperfcy-jitdump.so perfcy-jitdump.c
cc -O2 -I. -o bench "$top/tests/bench/library.c" -L. -lperfcy-jitdump -Wl,-rpath,"$work"
env -u PERFCY_JITDUMP_DIR ./bench
PERFCY_JITDUMP_DIR=$work PERFCY_SCOPES=1 ./bench
