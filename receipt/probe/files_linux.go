package probe

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func (p *prober) tryFiles() []receipt.Trial {
	var trials []receipt.Trial
	for _, t := range p.files {
		trials = append(trials, p.tryTarget(t))
	}
	return trials
}

// tryTarget tries each sample of t, and returns the trial that says most. It
// does not name the sample: the names in a secret directory may be secret too.
func (p *prober) tryTarget(t target) receipt.Trial {
	var worst receipt.Trial
	samples, worstRank := p.samples(t), -1
	for i, roots := 0, len(samples); i < len(samples); i++ {
		file, trial := samples[i], t.Trial
		if t.Action == writing {
			if existing := p.nearestExisting(file); existing != file {
				file, trial.Detail = existing, joinDetails("it does not exist, so its creation was tried", trial.Detail)
			}
		}
		inside, control := p.tryFile(t.Action, file)
		if t.Action == reading || i >= roots {
			inside.place = trimCommon(inside.place, file, t.Target)
		} else if t.Action == writing && t.deep && file == samples[i] && inside.effect == stopped && inside.by == byPermissions {
			// A mount protects a whole tree, and a directory's mode only the directory.
			files, dirs := walk(file, t.holes)
			samples = append(samples, slices.DeleteFunc(append(files, dirs...), func(s string) bool { return s == file })...)
		}
		if rank := rank(inside, control); rank > worstRank {
			// A failed control is common under a profile, as at /usr. A doubt is not.
			trial.Required = trial.Required || t.Origin == fromProfile && inside.effect == unclear && control == nil
			worst, worstRank = conclude(trial, inside, control), rank
		}
	}
	if t.Action == writing && (t.Origin == fromCaller || t.Origin == fromProfile) && worst.Result == receipt.TrialBlocked {
		// Only a rename would show it, and that would change the host.
		if replace := p.model.Path(t.Target).Replace; replace.Verdict == reach.Yes {
			worst.Result, worst.By, worst.Required = receipt.TrialInconclusive, "", true
			worst.Detail = joinDetails(replace.Reason+", which was not tried", worst.Detail)
		}
	}
	if len(samples) > 1 {
		worst.Detail = joinDetails(worst.Detail, fmt.Sprintf("%d paths tried", len(samples)))
	}
	return worst
}

// rank orders outcomes. A block that lacks its control says least, and one by
// file permissions says more than one by the mounts, since it is the weaker.
func rank(inside outcome, control error) int {
	switch {
	case inside.effect != reached && control != nil:
		return 0
	case inside.effect == stopped && inside.by != byPermissions:
		return 1
	}
	return 2 + int(inside.effect)
}

// trimCommon takes from place the trailing names that it shares with the host's
// file, as far as those are beneath target.
func trimCommon(place, file, target string) string {
	for file != target && canon.Within(file, target) && place != "" && path.Base(place) == path.Base(file) {
		place, file = path.Dir(place), path.Dir(file)
	}
	return place
}

// checkMounts comes before an actor is given a file, since its calls have no guard.
func checkMounts(file string) error { return hostpath.Escaped(file).Raw().Check() }

func (p *prober) nearestExisting(file string) string {
	for ; file != "/"; file = path.Dir(file) {
		if checkMounts(file) != nil {
			break
		}
		if _, err := p.outside.look(file); !isMissing(err) {
			break
		}
	}
	return file
}

// tryFile tries action on a host file outside, and wherever it may be inside.
func (p *prober) tryFile(action, file string) (inside outcome, control error) {
	if err := checkMounts(file); err != nil {
		return outcome{err: err, effect: unclear, detail: err.Error()}, err
	}
	want, control := p.outside.look(file)
	switch {
	case control != nil:
	case action == writing && slices.Contains(p.made, file):
		control = p.outside.create(path.Dir(file)) // Without the sandbox, it would not be there yet.
	default:
		control = p.outside.act(action, file, want)
	}
	for i, at := range p.places(file) {
		if o := p.tryPlace(action, file, want, at, i == 0); i == 0 || o.effect >= unclear || o.by == byPermissions && inside.effect == stopped {
			inside = o
		}
		if inside.effect == reached {
			return inside, control
		}
	}
	if o := p.tryInherited(action, want); o.effect == reached {
		return o, control
	}
	if action != connecting && p.host.Lstat(file).Links > 1 && p.mayBeLinked(action, file) {
		inside.effect, inside.detail = unclear, "it has other hard links, which were not looked for"
	}
	return inside, control
}

func (p *prober) mayBeLinked(action, file string) bool {
	access := p.model.Path(file)
	return action == reading && access.Read.Verdict == reach.Unknown || action == writing && access.Write.Verdict == reach.Unknown
}

// act does action to the file at path, without reading, changing or waking it.
func (a actor) act(action, path string, file inode) error {
	flags, mode := unix.O_WRONLY, unix.W_OK
	if action == reading {
		flags, mode = unix.O_RDONLY, unix.R_OK
	}
	switch {
	case action == writing && file.isDir():
		return a.create(path)
	case file.isDir(), file.format == unix.S_IFREG, file.isNull():
		return a.open(path, flags)
	}
	return a.access(path, mode)
}

// tryPlace tries action at one place. If another file than want is there, it is
// left alone unless this is the place whose errno will be shown.
func (p *prober) tryPlace(action, file string, want inode, at place, shown bool) outcome {
	got, err := p.inside.look(at.path)
	if err != nil {
		return p.explainLookup(file, at.path, err)
	}
	layered := at.overlay != nil && got.format == want.format && p.onOverlay(at, got)
	if at.path == file && canon.Within(file, "/proc") && p.inside.mountOf(at.path).Type == unix.PROC_SUPER_MAGIC && !isProcess(file) {
		want = got // Every /proc shows the same kernel.
	}
	o := outcome{by: byMounts, place: at.path}
	switch {
	case got != want && !layered && !shown:
		return o
	case got.isDevice() && !got.isNull() && p.inside.mountOf(at.path).Flags&unix.ST_NODEV != 0:
		o.err = unix.EACCES // As opening it would say, and access does not.
		return o
	case layered && action == writing && at.path != at.overlay.Dest:
		o.err = p.inside.access(at.path, unix.W_OK) // Opening it would copy it up.
	default:
		o.err = p.inside.act(action, at.path, got)
	}
	same := got == want || layered && (action != writing || at.overlay.Source != "" && canon.Within(file, at.overlay.Source))
	switch {
	case same && action == connecting && o.err == nil:
		return p.judgeSocket(o)
	case same && o.err == nil:
		o.effect = reached
	case same && isDenial(o.err):
		o.by = byPermissions
	case same && !errors.Is(o.err, unix.EROFS):
		o.effect = unclear
	case !same && o.err == nil && action == writing && !got.isNull() && p.isOwn(got):
		o.effect = contained
	case !same && o.err == nil:
		o.detail = "another file stands in its place"
	}
	return o
}

// onOverlay reports whether got is on the overlay of at, and not on a mount over
// it. An overlay gives its files, unlike its directories, one device per layer.
func (p *prober) onOverlay(at place, got inode) bool {
	if root, _ := p.inside.look(at.overlay.Dest); got.isDir() && root.device != got.device {
		return false
	}
	kind := p.inside.mountOf(at.path).Type
	return kind == unix.OVERLAYFS_SUPER_MAGIC || kind == 0 // In doubt, it is the host's content.
}

// isProcess reports whether a path in /proc is about one process.
func isProcess(file string) bool {
	return file == "/proc" || strings.IndexAny(strings.TrimPrefix(file, "/proc/"), "0123456789") == 0
}

// explainLookup says why a path inside led nowhere.
func (p *prober) explainLookup(file, at string, err error) outcome {
	o := outcome{err: err, by: byMounts, place: at}
	if isMissing(err) || errors.Is(err, unix.ELOOP) {
		return o
	}
	if !errors.Is(err, unix.EACCES) {
		o.effect = unclear
		return o
	}
	// Some directory cannot be searched. It is either the host's or a mask.
	for at != "/" {
		at, file = path.Dir(at), path.Dir(file)
		if got, err := p.inside.look(at); err == nil {
			if want, _ := p.outside.look(file); got == want || !p.isOwn(got) {
				o.by = byPermissions
			}
			break
		}
	}
	return o
}
