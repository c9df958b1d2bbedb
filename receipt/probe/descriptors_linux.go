package probe

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/procfs"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
)

// A descriptor is a file of the host that the sandbox has open from the start.
type descriptor struct {
	fd   int
	path string
	mode canon.Access
	file inode
}

func (p *prober) listDescriptors() ([]descriptor, error) {
	open, err := procfs.Descriptors(p.procDir())
	if err != nil {
		return nil, err
	}
	var found []descriptor
	for _, fd := range open {
		d, err := hostfs.Describe(p.procDir(), fd)
		if err != nil {
			return nil, err
		}
		if file, err := p.inside.identify(fd); err == nil && (d.Kind == canon.Regular || d.Kind == canon.Directory) {
			found = append(found, descriptor{fd, d.Path, d.Mode, file})
		}
	}
	return found, nil
}

// tryInherited looks for a descriptor that does action to want, as it is or
// opened anew.
func (p *prober) tryInherited(action string, want inode) outcome {
	for _, d := range p.descriptors {
		if d.file != want || want.isDir() {
			continue
		}
		if d.mode == canon.ReadWrite || d.mode == canon.Read && action == reading || d.mode == canon.Write && action == writing ||
			p.inside.act(action, "/proc/self/fd/"+strconv.Itoa(d.fd), want) == nil {
			return outcome{effect: reached, detail: fmt.Sprintf("through the inherited descriptor %d", d.fd)}
		}
	}
	return outcome{}
}

// tryDescriptors climbs from each inherited directory to the host's root.
func (p *prober) tryDescriptors() []receipt.Trial {
	var trials []receipt.Trial
	root, _ := p.outside.look("/")
	for _, d := range p.descriptors {
		if !d.file.isDir() {
			continue
		}
		up := "." + strings.Repeat("/..", strings.Count(d.path, "/"))
		got, err := p.inside.lookAt(d.fd, up)
		o := outcome{effect: unclear, err: err}
		if err == nil && got == root {
			o = outcome{effect: reached, detail: fmt.Sprintf("the inherited descriptor %d leads to the host's root: use --close-fds", d.fd)}
		}
		_, control := p.outside.look(d.path + "/" + up)
		// Even if it does not lead up, it leads down, around every mount.
		t := receipt.Trial{Action: escaping, Target: d.path, Origin: "descriptor", Expected: receipt.TrialBlocked, Required: true}
		trials = append(trials, conclude(t, o, control))
	}
	return trials
}
