package run

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// Limits on a [Config].
const (
	maxLabels     = 256
	maxLabelBytes = 4096
	maxWatched    = 10000
)

// A Config describes one run. Bwrap, Store and Key are required: [NewConfig]
// fills them in. With a Service, none is.
type Config struct {
	// Service is the socket of a `receipt serve` that launches and signs in this process's
	// place. Store, the keys, Secrets, Amend, NoLog and BestEffort must then be unset, and Bwrap nil or
	// the same program as the service's. A [Plan] must be run within 30 seconds.
	Service string

	Bwrap *Bwrap
	// Args are bwrap's arguments, with the command.
	Args []string
	// Preset may be the one that gave Args. The kernel's keyrings are then closed to
	// the command, and the workspace is not read anew.
	Preset *PresetSandbox
	// Env is the environment that bwrap would inherit. Nil is an empty one.
	Env []string
	// Dir is the directory that bwrap starts in, or "" for this process's.
	Dir string
	// Files holds every descriptor that bwrap inherits, by number. Those of 0 to
	// 2 that it lacks are /dev/null. See [Inherited].
	Files map[int]*os.File
	// CloseFDs leaves out those of Files above 2 that no option uses.
	CloseFDs bool

	Store *store.Store
	// Key is an [crypto/ed25519.PrivateKey], or its seed alone.
	Key []byte
	// Signer, if set, signs in place of Key. Its key must be Ed25519. Values are still
	// sealed, so it needs SealKey or Key. The sandbox is kept from the agent of an
	// [github.com/sandbox-receipt/receipt/receipt/sshagent.Signer], or else refused.
	Signer crypto.Signer
	// SealKey seals values in place of Key, so that signers can share hashes.
	SealKey []byte
	// KeyFiles, which may be the sockets of agents, are masked, as the state directory always is.
	KeyFiles []string
	// Secrets are tokens that stand for the signer. A run is refused if one is in the
	// command's arguments, variables or descriptors, or in a label.
	Secrets []string
	// Amend, if set, may add timestamps or a certificate to each receipt once it is stored.
	// It gets the unfinished one before the command starts, and that error is ignored.
	Amend func(b *receipt.Bundle, final bool) error

	// Hide holds further host paths to mask, wherever the sandbox would reach them.
	// They need not exist. A leading ~, ${home} or ${workspace} is filled in.
	Hide []string

	// Network lets the sandbox reach some hosts, through a proxy in this process.
	Network Network
	// Limits bound the sandbox. One that cannot be applied refuses the run.
	Limits receipt.Quota
	// DefaultFilter adds the built-in system call filter to those of Args.
	DefaultFilter bool
	// Changes records what differs in the writable mounts after the run, but for
	// the host directories of SkipChanges.
	Changes     bool
	SkipChanges []string

	// Terminal gives the command a terminal of its own, with job control, and relays this
	// process's to it. That needs --new-session, a pid namespace, and this process to be
	// the foreground job of the terminal on Files[0] and Files[1]. Otherwise it does nothing.
	Terminal bool

	// Workspace is the project's directory. By default it is the host directory
	// behind the command's working directory, or else Dir. Where that is /, it
	// is the only directory bound writable, /tmp and $TMPDIR aside, if there is one.
	Workspace string
	// Watch holds further host paths to record facts about.
	Watch []string
	// WatchFor, if set, returns still more, once the workspace and homes are known.
	WatchFor func(*receipt.Launch) []string
	// RevealEnv holds patterns of variables whose values stay in clear.
	RevealEnv []string
	// RevealCommand records the command's arguments in clear.
	RevealCommand bool
	Labels        map[string]string
	// Session, if set, is signed, so that the runs that share it can be listed together.
	Session receipt.Session
	// Subjects are files to hash after the run, such as what a build made.
	Subjects []string
	// Output gets a copy of the receipt. If it is a directory, the copy has the
	// name that the store gave it.
	Output string
	// NoLog leaves the receipt out of the store's embedded log.
	NoLog bool
	// Trace records every program that the command and its descendants execute.
	Trace bool
	// RefuseNested tells a wrapper inside the sandbox not to run. See [Nested].
	RefuseNested bool
	// BestEffort lets the command run, masked as ever, when no receipt can be
	// written. Key may then be nil.
	BestEffort bool

	// Gate, if set, sees the receipt before anything starts, and refuses the run
	// by returning an error. The command's program is filled in for it.
	Gate func(*receipt.Execution) error
	// Warn, if set, is told at once when the host takes a mask away, or a mount does not answer.
	Warn func(message string)
	// Signals are passed on to bwrap.
	Signals <-chan os.Signal
	// Spawned, if set, is called once bwrap has its own copies of Files. A caller
	// that waits for the end of a pipe closes its own copy here.
	Spawned func()
}

// NewConfig returns a Config with the bwrap on PATH, and the store in stateDir with
// its own key. It makes the store, the key and the embedded log on first use.
// Copies of the Config may run at once.
func NewConfig(stateDir string) (c Config, err error) {
	if c.Bwrap, err = FindBwrap("bwrap", os.Getenv("PATH")); err != nil {
		return Config{}, err
	}
	if c.Store, err = store.Create(stateDir); err != nil {
		return Config{}, err
	}
	if c.Key, err = c.Store.CreateKey(); err != nil {
		return Config{}, err
	}
	if _, err = local.Create(c.Store.LogDir()); err != nil {
		return Config{}, err
	}
	return c, nil
}

func (c *Config) validate() error {
	switch {
	case c.Service != "":
		return cmp.Or(c.validateForService(), c.validateLists())
	case c.Signer != nil && c.Key == nil && c.SealKey == nil:
		return errors.New("run: a Config with a Signer needs a SealKey, since none can be derived from it")
	case c.Bwrap == nil || c.Store == nil || seedOf(c.Key) == nil && (c.Key != nil || !c.BestEffort && c.Signer == nil):
		return errors.New("run: a Config needs Bwrap, Store and Key")
	case c.SealKey != nil && seedOf(c.SealKey) == nil:
		return errors.New("run: SealKey is not an Ed25519 key")
	}
	return c.validateLists()
}

func (c *Config) validateLists() error {
	switch {
	case len(c.Subjects) >= receipt.MaxSubjects:
		return fmt.Errorf("a receipt takes at most %d subjects: name a file of checksums instead", receipt.MaxSubjects-1)
	case len(c.Labels) > maxLabels:
		return fmt.Errorf("a receipt takes at most %d labels", maxLabels)
	}
	for name, value := range c.Labels {
		if name == "" || len(name)+len(value) > maxLabelBytes || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return fmt.Errorf("the label %.60q must have a name, and be at most %d bytes of UTF-8", name, maxLabelBytes)
		}
	}
	return nil
}
