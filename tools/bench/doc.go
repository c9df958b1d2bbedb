// Package bench measures the real binaries side by side with what they are judged
// against. `make bench` runs it, and docs/performance.md has the figures.
package bench
