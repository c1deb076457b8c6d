# shellcheck shell=bash
# The dependencies that Debian 12 has no package of, built into the private prefix $deps.
# Each is moved into place only when whole, so an interrupted run starts that one again.

: "${deps:?the private prefix}"

# quietly LOG COMMAND...: shows the output only of a command that fails.
quietly() {
	local log=$1
	shift
	"$@" >"$log" 2>&1 || {
		tail -n 40 "$log" >&2
		die "failed: $*"
	}
}

fresh_folder() {
	rm -rf "$1"
	mkdir -p "$1"
}

# The parts of the kernel tree that hold libperf and the PMU event lists.
need_kernel_source() {
	[ ! -d "$deps/linux" ] || return 0
	local work=$deps/linux.work package=linux-source-6.12 tarball
	fresh_folder "$work"
	tarball=/usr/src/$package.tar.xz
	if [ ! -f "$tarball" ]; then
		say "downloading $package"
		command -v apt-get >/dev/null && apt_refresh
		(cd "$work" && apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$package" 2>/dev/null) ||
			apt_fetch "$work" deb trixie download "$package"
		dpkg-deb -x "$work"/*.deb "$work"
		tarball=$work$tarball
	fi
	say "unpacking libperf and the PMU event lists"
	mkdir "$work/tree"
	xz -T0 -dc "$tarball" | tar -x -C "$work/tree" --strip-components=1 \
		"$package"/tools/{lib,build,scripts,include,arch,perf/pmu-events,perf/Documentation}
	mv "$work/tree" "$deps/linux"
	rm -rf "$work"
}

need_libperf() {
	[ ! -d "$deps/libperf" ] || return 0
	local work=$deps/libperf.work
	say "building libperf"
	fresh_folder "$work"
	quietly "$work/log" make -j"$(nproc)" -C "$deps/linux/tools/lib/perf" O="$work" WERROR=0 \
		prefix="$work/prefix" libdir_relative=lib install_lib install_headers
	# Linked statically, so that the installed perfcy needs nothing from this prefix.
	cp "$work/libapi.a" "$work/prefix/lib/"
	rm -f "$work"/prefix/lib/libperf.so*
	mv "$work/prefix" "$deps/libperf"
	rm -rf "$work"
}

need_capstone() {
	[ ! -d "$deps/capstone" ] || return 0
	local work=$deps/capstone.work
	say "building Capstone 5 from Debian's source package"
	fresh_folder "$work/source"
	apt_fetch "$work" deb-src trixie source --download-only capstone
	tar -xf "$work"/capstone_*.orig.tar.* -C "$work/source" --strip-components=1
	# Only the two decoders in use: all of them add 9 MB and a millisecond to every start.
	quietly "$work/log" env CFLAGS=-O2 make -j"$(nproc)" -C "$work/source" \
		CAPSTONE_ARCHS="x86 aarch64" CAPSTONE_SHARED=no CAPSTONE_BUILD_CORE_ONLY=yes \
		PREFIX="$work/prefix" LIBDIRARCH=lib install
	rm -rf "$work/prefix/lib/pkgconfig"
	mv "$work/prefix" "$deps/capstone"
	rm -rf "$work"
}

# need_perf VERSION SUITE: Debian's perf of that version, unpacked as $deps/perf-VERSION/usr/bin/perf.
need_perf() {
	local version=$1 suite=$2
	[ ! -d "$deps/perf-$version" ] || return 0
	local work=$deps/perf.work libraries
	say "downloading perf $version from $suite"
	fresh_folder "$work"
	apt_fetch "$work" deb "$suite" download linux-perf
	dpkg-deb -x "$work"/*.deb "$work/tree"
	mv "$work"/*.deb "$work/perf.deb"
	libraries=$(dpkg-deb -f "$work/perf.deb" Depends | tr , '\n' | awk '{ sub(/:.*/, "", $1); print $1 }')
	# shellcheck disable=SC2086 # one package a word
	apt_install $libraries
	mv "$work/tree" "$deps/perf-$version"
	rm -rf "$work"
}

# A current Node and CPython for the tests, from conda-forge, since Debian 12's are older.
# A conda environment cannot be moved, so here a last file marks it as whole.
need_current_runtimes() {
	local prefix=$deps/current-runtimes
	[ ! -f "$prefix/whole" ] || return 0
	if ! command -v micromamba >/dev/null; then
		say "no micromamba here, so the tests of a current Node and of CPython will be skipped"
		return 0
	fi
	say "installing a current Node and CPython 3.13 from conda-forge"
	rm -rf "$prefix"
	quietly "$prefix.log" micromamba create -y -q -p "$prefix" -c conda-forge nodejs python=3.13
	touch "$prefix/whole"
}

# samply, which the tests have import a recording. Debian has no package of it.
need_samply() {
	local prefix=$deps/samply
	[ ! -f "$prefix/whole" ] || return 0
	if ! command -v micromamba >/dev/null; then
		say "no micromamba here, so the tests with samply will be skipped"
		return 0
	fi
	say "installing samply from conda-forge"
	rm -rf "$prefix"
	if micromamba create -y -q -p "$prefix" -c conda-forge samply >"$prefix.log" 2>&1; then
		touch "$prefix/whole"
	else
		say "cannot install samply (see $prefix.log), so the tests with it will be skipped"
	fi
}
