# shellcheck shell=bash
# Getting things from Debian's archive. Sourced by the scripts beside this folder.

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
	say "$@"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*"
		sudo "$@"
	fi
}

is_installed() {
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

apt_refreshed=
apt_refresh() {
	[ -z "$apt_refreshed" ] || return 0
	# One broken third-party source must not stop the packages that Debian's own can supply.
	as_root apt-get update -qq || say "apt-get update failed in part; going on with what it got"
	apt_refreshed=yes
}

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
	local package missing=()
	if ! command -v apt-get >/dev/null; then
		say "no apt here; make sure that you have your system's equivalents of: $*"
		return 0
	fi
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	say "installing ${missing[*]}"
	apt_refresh
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The mirror that this machine takes Debian's main archive from.
debian_mirror() {
	local mirror
	apt_refresh >&2
	# shellcheck disable=SC2016 # apt expands the field
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
	echo "${mirror:-http://deb.debian.org/debian}"
}

# apt_fetch FOLDER deb|deb-src SUITE APT-GET-ARGUMENT...: downloads into FOLDER from one Debian suite,
# through a source list and state of its own, so that the system's apt set-up stays as it is.
# apt_architecture names another architecture than the system's.
apt_fetch() {
	local folder=$1 type=$2 suite=$3 state=$1/apt
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
	shift 3
	command -v apt-get >/dev/null || die "cannot run 'apt-get $*' here; docs/building.md has the way without apt"
	apt_install debian-archive-keyring
	mkdir -p "$state/lists/partial" "$state/cache" "$state/empty"
	echo "$type [signed-by=$keyring] $(debian_mirror) $suite main" >"$state/sources.list"
	local options=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/empty"
		-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" -o Acquire::Languages=none
		-o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)")
	[ -z "${apt_architecture:-}" ] ||
		options+=(-o "APT::Architecture=$apt_architecture" -o "APT::Architectures=$apt_architecture")
	apt-get "${options[@]}" update
	(cd "$folder" && apt-get "${options[@]}" "$@")
	rm -rf "$state"
}
