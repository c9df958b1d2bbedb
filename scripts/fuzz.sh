#!/bin/sh
# Runs every fuzz target for the given time, such as 10m, so many at once.
# A failing input is left under the package's testdata/fuzz, where it is a test.
# Go minimizes every input that reaches new code too, so a time for that would use up the run.
set -eu

# shellcheck disable=SC2016 # The inner shell expands them.
grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | sed 's|/[^/]*:func | |' | xargs -L 1 -P "$2" sh -c '
	log=$(go test -run "^$" -fuzz "^$2\$" -fuzztime "$0" -fuzzminimizetime 10x -parallel 1 "$1" 2>&1) || { echo "$log"; exit 1; }
	echo "ok $1 $2 $(echo "$log" | grep -o "execs: [0-9]*" | tail -n 1)"
' "$1"
