// Package probe is the escape test. It builds the very sandbox that a run would
// get, tries from inside to read secrets, write to the host, connect, and undo
// the mounts, and signs what happened. It works only on Linux, on amd64 and
// arm64. The rules are in spec/probe.md.
//
// Each action is judged by its errno and by which file it reached, and is tried
// again outside as a control. Files are opened, and never read or written.
package probe
