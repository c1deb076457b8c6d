#!/bin/sh
# Checks the two settings and prints the architectures to build in. Used by configure and make.
#
#   select.sh LUT_ARCH TABLE_COMPRESS
set -euf
with_tables="x86 arm64 powerpc riscv s390 nds32"
without_tables="alpha arc arm csky hexagon loongarch m68k microblaze mips nios2 openrisc parisc sh sparc um xtensa"

is_among() {
	case " $2 " in *" $1 "*) ;; *) return 1 ;; esac
}

if ! is_among "$2" "zstd none"; then
	echo "TABLE_COMPRESS: '$2' is not known. The choices are: zstd none" >&2
	exit 1
fi

wanted=
for word in $(printf '%s' "${1:-all}" | tr ',[:upper:]' ' [:lower:]'); do
	case $word in
	all) name=$with_tables ;;
	x86_64 | x86-64 | amd64 | i[3-6]86) name=x86 ;;
	aarch64) name=arm64 ;;
	ppc | ppc64 | ppc64le | ppc64el) name=powerpc ;;
	riscv32 | riscv64) name=riscv ;;
	s390x) name=s390 ;;
	armel | armhf | armv7l) name=arm ;;
	loong64 | loongarch64) name=loongarch ;;
	mips64 | mipsel | mips64el) name=mips ;;
	sparc64) name=sparc ;;
	*) name=$word ;;
	esac
	if is_among "$name" "$with_tables"; then
		wanted="$wanted $name"
	elif is_among "$name" "$without_tables"; then
		echo "LUT_ARCH: there are no tables for $word, so none are built in for it" >&2
	else
		echo "LUT_ARCH: '$word' is not an architecture. The choices are: all $with_tables" >&2
		exit 1
	fi
done

# In a fixed order, so that the same choice always gives the same program.
for name in $with_tables; do
	! is_among "$name" "$wanted" || printf '%s ' "$name"
done
echo
