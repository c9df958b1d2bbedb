#!/bin/sh
# Shows a real run pass and a weakened one fail. It leaves nothing behind.
set -eu

PATH=$PWD/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export RECEIPT_STATE="$work/state"
mkdir "$work/project"
cd "$work/project"

say() { printf '\n# %s\n' "$1"; }
show() { printf '$ %s\n' "$1" && eval "$1"; }

mounts='--ro-bind / / --dev /dev --proc /proc'
rest="--cap-drop ALL --new-session --die-with-parent sh -c 'echo hi'"

say 'Run a command in a sandbox, and sign a receipt.'
show "receipt run -o run.json -- bwrap $mounts --unshare-all $rest"
say 'Approve that sandbox.'
show 'receipt profile learn run.json -o good.yaml'
say 'The receipt passes.'
show 'receipt verify run.json --profile good.yaml'

say 'The same without --unshare-all fails.'
show "receipt run -o weak.json -- bwrap $mounts $rest"
status=0
show 'receipt verify weak.json --profile good.yaml' || status=$?
if [ "$status" != 1 ]; then
	echo "expected the weakened run to fail with exit status 1, and got $status" >&2
	exit 1
fi
say 'As it should be: the first run passed, and the weakened one failed.'
