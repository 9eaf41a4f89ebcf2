# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# shellcheck shell=bash
# What the scripts share: installing packages, and building.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
script=${0##*/}

build_packages=(gcc libc6-dev cmake ninja-build pkgconf libibverbs-dev libjansson-dev)
program_packages=(ibverbs-utils perftest libdeflate0)
# shellcheck disable=SC2034 # Other scripts use it.
fuzz_packages=(clang-14 libclang-rt-14-dev llvm-14)

die() {
	echo "$script: $*" >&2
	exit 1
}

heading() {
	printf '\n== %s\n' "$*"
}

is_installed() {
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

# Says what to install by hand.
advise_packages() {
	local package rpms=()
	local -A rpm_of=([libc6-dev]=glibc-devel [libibverbs-dev]=rdma-core-devel
		[libjansson-dev]=jansson-devel [ibverbs-utils]=libibverbs-utils [libdeflate0]=libdeflate)

	for package in "${build_packages[@]}" "${program_packages[@]}"; do
		rpms+=("${rpm_of[$package]:-$package}")
	done
	cat >&2 <<-END
		$script: there is no apt here. If what follows fails, install your
		distribution's packages for these of Debian's:
		    $*
		On Fedora, this is enough to build mfhca and to run scripts/demo:
		    dnf install ${rpms[*]}
	END
}

# Installs those of the named Debian packages that are missing.
install_packages() {
	local package missing=() as_root=() log

	if ! command -v apt-get >/dev/null; then
		advise_packages "$@"
		return
	fi
	for package in "$@"; do
		is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	if [ "$EUID" -ne 0 ]; then
		command -v sudo >/dev/null ||
			die "there is no sudo; have root run: apt-get install ${missing[*]}"
		as_root=(sudo)
	fi
	heading "Installing ${missing[*]}"
	if ! log=$("${as_root[@]}" sh -c 'apt-get update -q
		DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
			-o DPkg::Lock::Timeout=600 "$@"' \
		sh "${missing[@]}" 2>&1); then
		tail -n 20 <<<"$log" >&2
		die "could not install ${missing[*]}"
	fi
}

# build DIRECTORY [CMAKE_OPTION]... [--target TARGET...]
build() {
	local directory=$1 generator=() options=() log
	shift
	while [ $# -gt 0 ] && [ "$1" != --target ]; do
		options+=("$1")
		shift
	done

	heading "Building in ${directory#"$top"/}"
	[ -e "$directory/CMakeCache.txt" ] || generator=(-G Ninja)
	if ! log=$(cmake -S "$top" -B "$directory" "${generator[@]}" "${options[@]}" 2>&1 &&
		cmake --build "$directory" "$@" 2>&1); then
		tail -n 60 <<<"$log" >&2
		die "the build failed"
	fi
	sed -n 's/^-- Leaving/Leaving/p' <<<"$log"
}

# Builds the product alone, unless the tree has been set up for the tests.
build_product() {
	local options=()

	install_packages "${build_packages[@]}" "$@"
	[ -e "$top/build/CMakeCache.txt" ] || options=(-DBUILD_TESTING=OFF)
	build "$top/build" "${options[@]}"
}
