// Package canon reduces a request to bubblewrap to one canonical sandbox and
// its hash.
//
// [Parse] reads bwrap's arguments as bwrap does. [Invocation.Canonicalize]
// folds them, with the caller's environment and a few facts about the host,
// into a [Sandbox]. Launches that ask for different sandboxes never share a
// [Sandbox.Hash], and respellings of one request do. The format is specified in
// spec/canonical-sandbox.md.
//
// Linux paths and values are bytes, and JSON holds only text. So every string
// in a Sandbox or in [Facts] is in the form that [Escape] returns.
package canon

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Version is the version of the canonical form that this package writes, but for
// [EgressVersion].
const Version = 1

// A Sandbox is what a launch asked of bwrap, less the command.
type Sandbox struct {
	// Caller matters because the same options give root another sandbox.
	Caller Caller `json:"caller"`
	// Capabilities are those that may remain, sorted, or [AllCapabilities] alone.
	Capabilities []string `json:"capabilities,omitempty"`
	// Chdir says that Cwd is the literal text of --chdir. Otherwise Cwd is the
	// caller's directory, and bwrap falls back on $HOME and then on / if there
	// is no such directory inside.
	Chdir bool   `json:"chdir,omitzero"`
	Cwd   string `json:"cwd"`
	// Descriptors are the open files above 2 that reach the command, and any
	// directory on 0 to 2, in the order of [Descriptor.Compare].
	Descriptors []Descriptor `json:"descriptors,omitempty"`
	// Egress is nil unless the wrapper's proxy leads out of the network namespace.
	Egress *Egress `json:"egress,omitzero"`
	// Env and SealedEnv are the command's environment, less PWD, which follows
	// from Cwd, and the shell's own _, OLDPWD and SHLVL. With Egress, the proxy
	// variables follow from that, and are left out too.
	Env       map[string]string `json:"env,omitempty"`
	ExecLabel *string           `json:"exec_label,omitzero"`
	FileLabel *string           `json:"file_label,omitzero"`
	// Filesystem holds every operation in order, covered ones included.
	Filesystem []Op `json:"filesystem,omitempty"`
	// Flags is sorted.
	Flags      []Flag     `json:"flags,omitempty"`
	GID        *uint32    `json:"gid,omitzero"`
	Hostname   *string    `json:"hostname,omitzero"`
	LockFiles  []string   `json:"lock_files,omitempty"`
	Namespaces Namespaces `json:"namespaces"`
	// PIDNS, UserNS and UserNS2 name existing namespaces that bwrap was told
	// to join, as /proc does: "user:[4026531837]". No option describes them.
	PIDNS string `json:"pidns,omitempty"`
	// SealKey is the [SealKey.ID] of whatever is sealed, and empty if nothing is.
	SealKey   string            `json:"seal_key,omitempty"`
	SealedEnv map[string]Sealed `json:"sealed_env,omitempty"`
	// Seccomp lists the filter programs in the order given.
	Seccomp []Digest `json:"seccomp,omitempty"`
	UID     *uint32  `json:"uid,omitzero"`
	UserNS  string   `json:"userns,omitempty"`
	UserNS2 string   `json:"userns2,omitempty"`
	Version int      `json:"version"`
}

// Caller says who started bwrap.
type Caller string

// The callers.
const (
	Root Caller = "root"
	User Caller = "user"
)

// Sharing says whether a namespace is the host's.
type Sharing string

// The states of a namespace.
const (
	Shared  Sharing = "shared"
	Private Sharing = "private"
	// Try is private if the kernel allows it. Only user and cgroup can be so.
	Try Sharing = "try"
)

// Namespaces holds each namespace but the mount namespace, which is always private.
type Namespaces struct {
	Cgroup Sharing `json:"cgroup"`
	IPC    Sharing `json:"ipc"`
	Net    Sharing `json:"net"`
	PID    Sharing `json:"pid"`
	User   Sharing `json:"user"`
	UTS    Sharing `json:"uts"`
}

// All yields each namespace under its name in /proc/PID/ns, in name order.
func (n Namespaces) All(yield func(name string, s Sharing) bool) {
	_ = yield("cgroup", n.Cgroup) && yield("ipc", n.IPC) && yield("net", n.Net) &&
		yield("pid", n.PID) && yield("user", n.User) && yield("uts", n.UTS)
}

// A Flag is an option that is on or off, named without its dashes.
type Flag string

// The flags.
const (
	AsPID1               Flag = "as-pid-1"
	AssertUsernsDisabled Flag = "assert-userns-disabled"
	DieWithParent        Flag = "die-with-parent"
	DisableUserns        Flag = "disable-userns"
	ForceOpenatFallback  Flag = "debug-opt=force-openat-fallback"
	NewSession           Flag = "new-session"
	NotASecurityBoundary Flag = "not-a-security-boundary"
	// UsernsBlock stands for --userns-block-fd: the caller writes the id maps.
	UsernsBlock Flag = "userns-block-fd"
)

// Canonical returns the RFC 8785 form of s, which is what the hash covers.
func (s *Sandbox) Canonical() ([]byte, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	doc, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return canonicalJSON(doc)
}

// Hash returns the sandbox_profile_hash of s. It fails if s is not a sandbox
// that [Invocation.Canonicalize] could have returned.
func (s *Sandbox) Hash() (Digest, error) {
	doc, err := s.Canonical()
	if err != nil {
		return "", err
	}
	return DigestOf(doc), nil
}

// Decode reads a canonical sandbox and returns it with its hash. White space
// and the order of members are free. Anything else that [Sandbox.Canonical]
// would not write is refused, unknown members included.
func Decode(doc []byte) (*Sandbox, Digest, error) {
	s := new(Sandbox)
	if err := json.Unmarshal(doc, s, json.RejectUnknownMembers(true)); err != nil {
		return nil, "", fmt.Errorf("the sandbox is not in a form that this version understands: %w", err)
	}
	want, err := s.Canonical()
	if err != nil {
		return nil, "", err
	}
	if !bytes.Equal(doc, want) {
		got, err := canonicalJSON(bytes.Clone(doc))
		if err != nil || !bytes.Equal(got, want) {
			return nil, "", errors.New("the sandbox is not canonical: it spells out an empty or default value")
		}
	}
	return s, DigestOf(want), nil
}

func canonicalJSON(doc jsontext.Value) ([]byte, error) {
	err := doc.Canonicalize()
	return doc, err
}
