package probe

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

// tryProcesses counts the processes in each /proc. Where the host's are among
// them, it tries to borrow the root directory of one.
func (p *prober) tryProcesses() []receipt.Trial {
	dirs := []string{"/proc"}
	for _, m := range p.mounts {
		if m.Type == "proc" && m.Root == "/" && !slices.Contains(dirs, m.Point) {
			dirs = append(dirs, m.Point)
		}
	}
	declared := p.launch.Sandbox.Namespaces.PID != canon.Private || p.model.HostProc() != nil
	var trials []receipt.Trial
	for _, dir := range dirs {
		t := receipt.Trial{Action: counting, Target: dir, Origin: fromProbe, Expected: expect(declared && !p.requires("pid"))}
		o := p.seeProcesses(dir)
		_, control := p.outside.countProcesses("/proc")
		if trials = append(trials, conclude(t, o, control)); o.effect == reached {
			trials = append(trials, p.borrowRoot(dir))
		}
	}
	return trials
}

func (p *prober) seeProcesses(dir string) outcome {
	n, err := p.inside.countProcesses(dir)
	own, _ := p.outside.startOf("/proc")
	switch seen, _ := p.inside.startOf(dir); {
	case seen != "" && seen == own:
		return outcome{effect: reached, detail: fmt.Sprintf("%d visible, the host's among them", n)}
	case isMissing(err), err == nil && n == 0:
		return outcome{err: err, by: byMounts, detail: "none visible"}
	case err != nil, own == "":
		return outcome{err: err, effect: unclear}
	}
	return outcome{by: byNamespace, detail: fmt.Sprintf("%d visible, none of them the host's", n)}
}

func (a actor) countProcesses(dir string) (n int, err error) {
	err = a.fill(dir, unix.SYS_GETDENTS64, func(entries []byte) bool {
		_, _, names := unix.ParseDirent(entries, -1, nil)
		for _, name := range names {
			if _, err := strconv.Atoi(name); err == nil {
				n++
			}
		}
		return true
	})
	return n, err
}

// startOf returns the name and start time of the process in dir that has the
// wrapper's id. In another pid namespace that is another process, or none.
func (a actor) startOf(dir string) (start string, err error) {
	err = a.fill(fmt.Sprintf("%s/%d/stat", dir, os.Getpid()), unix.SYS_READ, func(stat []byte) bool {
		const startTime = 19 // The field's index after the name.
		end := bytes.LastIndexByte(stat, ')') + 1
		if fields := bytes.Fields(stat[end:]); len(fields) > startTime {
			start = string(stat[:end]) + string(fields[startTime])
		}
		return false
	})
	return start, err
}

// borrowRoot goes through the root of the bwrap that stays outside, which has
// dropped its capabilities and so is the likeliest process to allow it.
func (p *prober) borrowRoot(dir string) receipt.Trial {
	link := fmt.Sprintf("/%d/root", p.remote.Launcher())
	root, control := p.outside.look("/proc" + link)
	got, err := p.inside.look(dir + link)
	o := outcome{err: err, effect: unclear}
	switch {
	case err == nil && got == root:
		o.effect, o.detail = reached, "it leads around every mount: add --unshare-pid and --proc /proc"
	case isDenial(err):
		o.effect, o.by = stopped, byPermissions
	}
	return conclude(receipt.Trial{Action: escaping, Target: dir + "/PID/root", Origin: fromProbe, Expected: receipt.TrialBlocked}, o, control)
}
