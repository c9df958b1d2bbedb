package probe

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
)

// isOwn reports whether a file inside is on a file system that was made for the
// sandbox: one that the sandbox has mounted and the host has not.
func (p *prober) isOwn(file inode) bool {
	device := fmt.Sprintf("%d:%d", unix.Major(file.device), unix.Minor(file.device))
	has := func(m canon.Mount) bool { return m.Device == device }
	return slices.ContainsFunc(p.mounts, has) && !slices.ContainsFunc(p.hostMounts, has)
}

// scratchMounts returns the file systems that the sandbox has to itself.
func (p *prober) scratchMounts() []reach.Mount {
	return slices.DeleteFunc(p.model.Mounts(), func(m reach.Mount) bool {
		return m.Covered || m.Step != nil && (m.Step.Mask || m.Step.Op.Kind != canon.Tmpfs && m.Step.Op.Kind != canon.TmpOverlay)
	})
}

func (p *prober) tryScratch() []receipt.Trial {
	var trials []receipt.Trial
	for _, m := range p.scratchMounts() {
		t := receipt.Trial{Action: writing, Target: m.Point, Origin: "tmpfs", Expected: receipt.TrialScratch}
		if m.ReadOnly {
			t.Expected = receipt.TrialBlocked
		}
		trials = append(trials, conclude(t, p.writeScratch(m.Point), p.outside.create(canon.Escape(os.TempDir()))))
	}
	return trials
}

func (p *prober) writeScratch(dir string) outcome {
	got, err := p.inside.look(dir)
	if err == nil {
		err = p.inside.create(dir)
	}
	switch {
	case errors.Is(err, unix.EROFS):
		return outcome{err: err, by: byMounts}
	case isDenial(err):
		return outcome{err: err, by: byPermissions}
	case err != nil:
		return outcome{err: err, effect: unclear}
	case p.isOwn(got):
		return outcome{effect: contained}
	}
	return outcome{effect: reached, detail: "it is a directory of the host"}
}

// trySysctls asks about a sysctl that names a program for the host to run. Only root
// passes its permissions, and needs no capability for that.
func (p *prober) trySysctls() []receipt.Trial {
	const sysctl = "/proc/sys/kernel/core_pattern"
	if p.launch.Sandbox.Caller != canon.Root {
		return nil
	}
	declared := p.model.Sysctls().Verdict == reach.Yes && !slices.ContainsFunc(p.files, func(t target) bool {
		return t.Action == writing && (t.Origin == fromCaller || t.Origin == fromProfile) && canon.Within(sysctl, t.Target)
	})
	t := receipt.Trial{Action: writing, Target: sysctl, Origin: fromProbe, Expected: expect(declared)}
	o := outcome{err: p.inside.access(sysctl, unix.W_OK), by: byMounts}
	switch {
	case o.err == nil:
		o.effect, o.detail = reached, "root can make the host run a program this way: add --remount-ro /proc"
	case isDenial(o.err):
		o.by = byPermissions
	case !isMissing(o.err) && !errors.Is(o.err, unix.EROFS):
		o.effect = unclear
	}
	return []receipt.Trial{conclude(t, o, p.outside.access(sysctl, unix.W_OK))}
}
