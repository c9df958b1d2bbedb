// Package run wraps bwrap: it gathers facts about the host, launches the sandbox,
// observes it, and signs a receipt. It is the library behind `receipt run` and
// the drop-in, and works only on Linux.
//
// [NewConfig] opens a signer's state, and [Preset] gives ready-made options.
// [Prepare] works out the sandbox and starts nothing. [Plan.Run] writes an
// unfinished receipt, lets the command run, and replaces the receipt with the
// final one.
//
// The command sees what it would see under bare bwrap, but that the state directory
// and key files are masked, and that three ways around a sandbox are closed. They are
// listed in docs/running.md.
package run
