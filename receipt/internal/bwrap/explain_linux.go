package bwrap

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/procfs"

	"github.com/sandbox-receipt/receipt/receipt"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// ExplainSetup looks for the usual reasons why bwrap fails before the command.
// What bwrap printed went straight to the caller, so it is not known here.
func ExplainSetup(l *receipt.Launch, host canon.Host, info Info) error {
	for _, op := range l.Sandbox.Filesystem {
		denied := func(source string) bool { return canon.Resolve(host, source).Type == canon.Denied }
		if op.Missing && slices.ContainsFunc(op.Sources(), denied) {
			return fmt.Errorf("a source of `%s` lies in a directory that this user may not enter: `chmod +x` allows it", op)
		}
		if op.Missing {
			return fmt.Errorf("a source of `%s` cannot be found on the host: create it, or make a bind optional with its -try form", op)
		}
	}
	if l.Sandbox.Namespaces.User != canon.Shared {
		if err := UserNamespaceBlock(hostpath.Escaped(l.Bwrap.Path).Raw()); err != nil {
			return err
		}
	}
	if err := destinationUnderReadOnly(l, host); err != nil {
		return err
	}
	if info.ChildPID == 0 {
		return errors.New("bwrap refused its options or could not create its namespaces, as happens in a container " +
			"or a sandbox that blocks user namespaces: see its message above, and `receipt doctor`")
	}
	return errors.New("bwrap could not build the sandbox, or the program is not there inside it: see its message above")
}

// maxExplainedOps bounds a search that builds one model for each operation.
const maxExplainedOps = 200

func destinationUnderReadOnly(l *receipt.Launch, host canon.Host) error {
	before := *l.Sandbox.Sandbox
	ops := before.Filesystem
	for i, op := range ops[:min(len(ops), maxExplainedOps)] {
		before.Filesystem = ops[:i]
		shown, onHost := reach.New(reach.Input{Sandbox: &before, Host: host}).Behind(op.Dest)
		if onHost && shown.ReadOnly && shown.Type == canon.Absent && !op.Absent {
			return fmt.Errorf("`%s` needs %s, which does not exist and cannot be created under the read-only `%s`\n"+
				"this is not the sandbox blocking the command: create %s on the host first, or mount under a --tmpfs",
				op, text.Quote(op.Dest), shown.By, text.Quote(shown.Path))
		}
	}
	return nil
}

// UserNamespaceBlock reports a setting of this machine that keeps program from making
// a user namespace for this user, with its fix.
func UserNamespaceBlock(program hostpath.Raw) error {
	return userNamespaceBlock("/", string(program), os.Getuid() == 0)
}

func userNamespaceBlock(root, bwrap string, isRoot bool) error {
	setting := func(name string) string {
		value, _ := procfs.Read(root + "proc/sys/" + name)
		return strings.TrimSpace(value)
	}
	switch {
	case setting("user/max_user_namespaces") == "0":
		return errors.New("user namespaces are switched off: `sudo sysctl user.max_user_namespaces=10000` switches them on")
	case isRoot:
	case setting("kernel/unprivileged_userns_clone") == "0":
		return errors.New("user namespaces are for root only: `sudo sysctl kernel.unprivileged_userns_clone=1` allows them")
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1" && !hasAppArmorProfile(root):
		return fmt.Errorf("AppArmor blocks user namespaces for programs with no profile, as on Ubuntu 24.04: give bwrap one\n"+
			"echo 'abi <abi/4.0>, profile bwrap %s flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap\n"+
			"sudo apparmor_parser -r /etc/apparmor.d/bwrap", bwrap)
	}
	return nil
}

func hasAppArmorProfile(root string) bool {
	entries, _ := os.ReadDir(root + "etc/apparmor.d")
	for _, entry := range entries {
		if strings.Contains(entry.Name(), "bwrap") {
			return true
		}
	}
	return false
}
