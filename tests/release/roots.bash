# Debian roots, made with debootstrap, in which a check can install what it likes. They come from
# the mirror that the host's apt uses, and are of its release or of $DEBIAN_SUITE.
# shellcheck shell=bash

host_suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
suite=${DEBIAN_SUITE:-$host_suite}
roots=${XDG_CACHE_HOME:-$HOME/.cache}/paddock-release/$suite

die() { echo "${0##*/}: $*" >&2 && exit 1; }
say() { printf '\n=== %s\n' "$*"; }

[ $EUID = 0 ] || die "this needs root"

bootstrap() {
	local mirror
	[ ! -d "$roots/bootstrapped" ] || return 0
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $host_suite" | sed -n 1p)
	[ -n "$mirror" ] || die "this needs a Debian host, on which apt-get update has run"
	contrib/install-deps release
	say "Bootstrapping Debian $suite in $roots"
	mkdir -p "$roots"
	remove_root "$roots/partial"
	debootstrap "$suite" "$roots/partial" "$mirror" >/dev/null
	mv "$roots/partial" "$roots/bootstrapped"
}

remove_root() { rm -rf --one-file-system "$1"; }

# fresh_root NAME: sets $root to a copy of what debootstrap made.
fresh_root() {
	bootstrap
	root=$roots/$1
	remove_root "$root"
	cp -a "$roots/bootstrapped" "$root"
}

# kept_root NAME: the same, but as the last run left it.
kept_root() {
	root=$roots/$1
	[ -d "$root" ] || fresh_root "$1"
}

# inside SCRIPT: runs it as root in $root, with mounts and processes of its own. It shares the
# host's network, devices and /sys, and no other file. Anyone may open /dev/fuse, as on a desktop.
inside() {
	cp /etc/resolv.conf /etc/hosts "$root/etc"
	# shellcheck disable=SC2016
	unshare --mount --pid --fork --kill-child bash -ec '
		mount --bind "$0" "$0" && cd "$0"
		mount -t proc proc proc
		mount -t tmpfs -o mode=755 tmpfs run
		mount --rbind /sys sys
		mount --rbind /dev dev
		mknod -m 666 run/fuse c 10 229
		mount --bind run/fuse dev/fuse
		pivot_root . mnt && cd / && umount --lazy /mnt
		env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
			bash -euo pipefail -c "$1"
		exit' "$root" "$1" </dev/null
}

# apt_install PACKAGE...
apt_install() {
	inside "dpkg -s $* &>/dev/null || {
		apt-get -qq update
		DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends $* >/dev/null
	}"
}

# Lets the root clone the last commit from file:///srv/paddock.git.
publish_commit() {
	apt_install git
	rm -rf "$root/srv/paddock.git"
	git clone -q --bare --no-local . "$root/srv/paddock.git"
}
