package canon

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

var knownFlags = []Flag{
	AsPID1, AssertUsernsDisabled, DieWithParent, DisableUserns, ForceOpenatFallback, NewSession,
	NotASecurityBoundary, UsernsBlock,
}

// Validate holds s to the one accepted encoding, so that a verifier never
// passes a field that it does not understand.
func (s *Sandbox) Validate() error {
	if s.Version != Version && s.Version != EgressVersion {
		return fmt.Errorf("the sandbox has version %d, and this program reads versions %d and %d: upgrade it", s.Version, Version, EgressVersion)
	}
	for _, check := range []func() error{s.checkProcess, s.checkEgress, s.checkFilesystem, s.checkEnv, s.checkText} {
		if err := check(); err != nil {
			return fmt.Errorf("invalid sandbox: %w", err)
		}
	}
	return nil
}

func (s *Sandbox) checkProcess() error {
	if s.Caller != Root && s.Caller != User {
		return fmt.Errorf("unknown caller %q", s.Caller)
	}
	for name, sharing := range s.Namespaces.All {
		canTry := name == "user" || name == "cgroup"
		if sharing != Shared && sharing != Private && (sharing != Try || !canTry) {
			return fmt.Errorf("the %s namespace cannot be %q", name, sharing)
		}
	}
	for i, flag := range s.Flags {
		if !slices.Contains(knownFlags, flag) || i > 0 && s.Flags[i-1] >= flag {
			return fmt.Errorf("flag %q is unknown, repeated or out of order", flag)
		}
	}
	if !slices.Equal(s.Capabilities, []string{AllCapabilities}) {
		if set, err := ParseCapabilities(s.Capabilities...); err != nil || !slices.Equal(set.Names(), s.Capabilities) {
			return errors.New("a capability is unknown, repeated or out of order")
		}
	}
	if slices.ContainsFunc(s.Seccomp, func(d Digest) bool { return !d.Valid() }) {
		return errors.New("malformed seccomp digest")
	}
	return nil
}

func (s *Sandbox) checkEgress() error {
	if (s.Egress != nil) != (s.Version == EgressVersion) {
		return fmt.Errorf("it must have version %d exactly when it has egress", EgressVersion)
	}
	if s.Egress == nil {
		return nil
	}
	want, err := ParseEgress(s.Egress.Hosts, s.Egress.Addresses)
	switch {
	case err != nil || want == nil || !slices.Equal(want.Hosts, s.Egress.Hosts) || !slices.Equal(want.Addresses, s.Egress.Addresses):
		return errors.New("egress has no host, or an entry that is malformed, repeated or out of order")
	case s.Namespaces.Net != Private:
		return errors.New("egress needs a private network")
	case slices.ContainsFunc(s.EnvNames(), isProxyName):
		return errors.New("it has a proxy variable, which follows from egress")
	}
	return nil
}

func (s *Sandbox) checkFilesystem() error {
	for i, op := range s.Filesystem {
		if err := op.Validate(); err != nil {
			return fmt.Errorf("filesystem[%d]: %w", i, err)
		}
	}
	if !s.Chdir && !isCleanPath(s.Cwd) {
		return fmt.Errorf("working directory %q is not a clean absolute path", s.Cwd)
	}
	if !slices.IsSortedFunc(s.Descriptors, Descriptor.Compare) {
		return errors.New("descriptors are out of order")
	}
	for _, d := range s.Descriptors {
		kinds := []FileType{Regular, Directory, Link, Socket, FIFO, CharDevice, BlockDevice, Other}
		modes := []Access{"", Read, Write, ReadWrite, PathOnly}
		if !slices.Contains(kinds, d.Kind) || !slices.Contains(modes, d.Mode) || d.Path != "" && !isCleanPath(d.Path) {
			return fmt.Errorf("malformed descriptor of kind %q", d.Kind)
		}
	}
	return nil
}

// Validate reports whether op has exactly the fields of its kind, each in
// canonical form.
func (op Op) Validate() error {
	shape, known := op.Kind.shape()
	if !known {
		return fmt.Errorf("unknown operation %q", op.Kind)
	}
	sources := op.Sources()
	wellFormed := (op.Source != "") == shape.source &&
		(op.Work != "") == (op.Kind == Overlay) &&
		(op.Target != "") == (op.Kind == Symlink) && isEscaped(op.Target) &&
		len(op.Lower) >= shape.minLower && (shape.minLower > 0 || len(op.Lower) == 0) && !slices.Contains(op.Lower, "") &&
		(shape.data && op.Data.Valid() || !shape.data && op.Data == "") &&
		(shape.perms != "" && isMode(op.Perms) || shape.perms == "" && op.Perms == "") &&
		(op.Size == 0 || op.Kind == Tmpfs) &&
		(!op.Absent || op.Kind.IsBind() && !op.Missing) &&
		(!op.Missing || len(sources) > 0)
	if !wellFormed {
		return fmt.Errorf("%s lacks a field that it needs, or has one that it cannot have", op.Kind)
	}
	for _, p := range append(sources, op.Dest) {
		if !isCleanPath(p) {
			return fmt.Errorf("%q is not a clean absolute path", p)
		}
	}
	return nil
}

func (s *Sandbox) checkEnv() error {
	for name, value := range s.Env {
		if _, twice := s.SealedEnv[name]; twice || !isHashedName(name) || !isEscaped(value) {
			return fmt.Errorf("malformed variable %q", name)
		}
	}
	for name, value := range s.SealedEnv {
		if !isHashedName(name) || !value.Valid() {
			return fmt.Errorf("malformed sealed variable %q", name)
		}
	}
	if sealed := s.hasSealed(); sealed && !isHex(s.SealKey, sealKeyIDSize) || !sealed && s.SealKey != "" {
		return errors.New("seal_key must be given exactly when something is sealed")
	}
	return nil
}

func (s *Sandbox) checkText() error {
	texts := append([]string{s.Cwd, s.PIDNS, s.UserNS, s.UserNS2}, s.LockFiles...)
	for _, optional := range []*string{s.Hostname, s.ExecLabel, s.FileLabel} {
		if optional != nil {
			texts = append(texts, *optional)
		}
	}
	for _, t := range texts {
		if !isEscaped(t) {
			return fmt.Errorf("%q has a malformed escape", t)
		}
	}
	return nil
}

func (s *Sandbox) hasSealed() bool {
	return len(s.SealedEnv) > 0 || slices.ContainsFunc(s.Filesystem, func(op Op) bool { return op.Data != "" })
}

// isHashedName reports whether a variable of this name belongs in the hash.
func isHashedName(name string) bool {
	switch name {
	case "", "_", "OLDPWD", "PWD", "SHLVL":
		return false
	}
	return !strings.Contains(name, "=") && isEscaped(name)
}

func isCleanPath(p string) bool {
	return path.IsAbs(p) && (p == "/" || arePlain(p[1:])) && isEscaped(p)
}

func isMode(s string) bool { return len(s) == 4 && strings.Trim(s, "01234567") == "" }
