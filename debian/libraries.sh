#!/usr/bin/env bash
# Builds the libraries that Debian 12 has no package of, as scripts/setup does and in the same
# place, and prints the arguments that tell configure of them.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
deps=$(realpath -m "${PERFCY_DEPS:-$top/build/deps}")
# shellcheck source=scripts/lib/apt.sh
. "$top/scripts/lib/apt.sh"
# shellcheck source=scripts/lib/dependencies.sh
. "$top/scripts/lib/dependencies.sh"

need_libraries >&2
echo "${library_arguments[@]}"
