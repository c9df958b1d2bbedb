#!/bin/sh
# Installs what a make target needs, and says so. System packages come from the
# package manager; Go and npm programs go to $TOOLS.
set -eu

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# packages PROGRAM:PACKAGE... installs the package of each program or file that is missing.
packages() {
	missing=
	for pair; do
		command -v "${pair%%:*}" >/dev/null || [ -f "${pair%%:*}" ] || missing="$missing ${pair#*:}"
	done
	[ -n "$missing" ] || return 0
	echo "installing with the system's package manager:$missing" >&2
	# shellcheck disable=SC2086 # It is a list of words.
	if command -v apt-get >/dev/null; then
		as_root apt-get update -qq || echo "going on with the package lists as they are" >&2
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
	elif command -v dnf >/dev/null; then
		as_root dnf install -y -q $missing
	elif command -v pacman >/dev/null; then
		as_root pacman -S --needed --noconfirm $missing
	else
		echo "no known package manager: install these, and try again:$missing" >&2
		exit 1
	fi
}

tools_dir() {
	mkdir -p "$TOOLS/bin" "$TOOLS/installed"
	if [ -L "$TOOLS" ] || [ "$(stat -c %u "$TOOLS")" != "$(id -u)" ]; then
		echo "$TOOLS is not yours: remove it, or name another with TOOLS=DIR" >&2
		exit 1
	fi
}

# once NAME COMMAND... runs a command unless it has succeeded under that name.
once() {
	tools_dir
	stamp=$TOOLS/installed/$(echo "$1" | tr '/ ' __)
	[ ! -e "$stamp" ] || return 0
	echo "installing $1 in $TOOLS" >&2
	shift
	"$@"
	: >"$stamp"
}

# go_tool PACKAGE@VERSION FLAG... asks build_go_tools for a program. Without optimisation,
# it compiles in two thirds of the time.
go_tool() { echo "plain $*" >&3; }

# optimised_go_tool is for a program whose own speed counts.
optimised_go_tool() { echo "optimised $*" >&3; }

# build_go_tools builds what it is asked for, and fails if its input stops short of "end".
build_go_tools() {
	while read -r kind tool flags; do
		case $kind in
		plain) gcflags='-dwarf=false -N -l' ;;
		optimised) gcflags=-dwarf=false ;;
		end) return ;;
		esac
		# The standard library is compiled as for `make build`, and so only once.
		# shellcheck disable=SC2086 # It is a list of words.
		once "$tool" env GOBIN="$TOOLS/bin" CGO_ENABLED=0 \
			go install -trimpath -gcflags="all=$gcflags" -gcflags=std= -ldflags='-s -w' $flags "$tool" </dev/null
	done
	return 1
}

npm_tool() {
	once "$1" npm install --silent --prefix "$TOOLS/npm" "$1"
}

for_bwrap() {
	packages bwrap:bubblewrap
	if ! bwrap --ro-bind / / --unshare-all true; then
		go run ./cmd/receipt doctor >&2
		exit 1
	fi
}

for_test() {
	for_bwrap
	packages git:git cc:gcc strace:strace gdb:gdb ip:iproute2 ssh-keygen:openssh-client jq:jq socat:socat
	# A name service that needs no server. Only Debian and its kin package it.
	! command -v apt-get >/dev/null || packages /usr/lib/libnss_extrausers.so.2:libnss-extrausers
}

for_cosign() { optimised_go_tool github.com/sigstore/cosign/v3/cmd/cosign@v3.1.1; }

for_interop() {
	for_cosign
	go_tool github.com/sigstore/rekor/cmd/rekor-server@v1.5.4
	go_tool github.com/google/trillian/cmd/trillian_log_server@v1.7.3 -tags mysql
	go_tool github.com/google/trillian/cmd/trillian_log_signer@v1.7.3 -tags mysql
	go_tool github.com/sigstore/rekor-tiles/v2/cmd/rekor-server/posix@v2.3.0
	go_tool github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
	for_test
	packages mariadbd:mariadb-server-core mariadb:mariadb-client-core rg:ripgrep opam:opam flatpak:flatpak \
		dbus-daemon:dbus-daemon chromium:chromium npm:npm shellcheck:shellcheck \
		sudo:sudo curl:curl zip:zip unzip:unzip zsh:zsh fish:fish man:man-db /usr/share/bash-completion/bash_completion:bash-completion
	npm_tool @anthropic-ai/sandbox-runtime@0.0.78
	npm_tool @openai/codex@0.177.3
}

# for_topics TARGET reads each file of setup.d, which installs what that target needs for one topic.
for_topics() {
	for topic in "$(dirname "$0")"/setup.d/*.sh; do
		# shellcheck disable=SC1090 # Each is checked by itself.
		[ ! -f "$topic" ] || target=$1 . "$topic"
	done
}

for_target() {
	case $1 in
	bwrap) for_bwrap ;;
	test) for_test ;;
	interop) for_interop ;;
	bench) for_bwrap && for_cosign ;;
	vm) ;;
	lint) optimised_go_tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0 ;;
	*) echo "usage: $0 bwrap|test|interop|bench|vm|lint" >&2 && exit 2 ;;
	esac
	for_topics "$1"
}

# Go programs compile while the rest is installed.
{
	for_target "$1" 3>&1 >&2
	echo end
} | build_go_tools
