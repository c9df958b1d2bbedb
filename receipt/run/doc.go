// Package run wraps bwrap: it gathers facts about the host, launches the sandbox,
// observes it, and signs a receipt. It is the library behind `receipt run` and
// the drop-in, and works only on Linux.
//
// [NewConfig] opens a signer's state, and [Preset] gives ready-made options.
// [Prepare] works out the sandbox and starts nothing. [Plan.Run] writes an
// unfinished receipt, lets the command run, and replaces the receipt with the
// final one.
//
// The command sees what it would see under bare bwrap, with two exceptions. The
// state directory and key files are masked. And bwrap itself starts with an empty
// environment and takes its options from a sealed memfd, so that neither can act
// on it or be read back from /proc.
package run
