#!/bin/sh
# Runs every fuzz target for the given time, such as 10m.
set -eu

go list -f '{{.ImportPath}}' ./... | while read -r package; do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz'); do
		echo "$package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$package"
	done
done
