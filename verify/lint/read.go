package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

func (c *checker) signingKeyExposed() *Finding {
	for _, p := range c.Protected {
		a := c.model.Beneath(p)
		if a.File.Type == canon.Absent {
			continue
		}
		f := &Finding{
			ID: SigningKeyExposed, Severity: Critical, Paths: []string{p},
			Risk: "The command could sign receipts of its own, so no receipt under this key can be relied on.",
		}
		switch {
		case a.Read.Verdict != reach.No:
			f.Message = text.Quote(p) + " " + may(a.Read) + " read: " + a.Read.Why()
		case a.Change().Verdict == reach.Yes:
			f.Message = text.Quote(p) + " can be changed: " + a.Change().Why()
			if a.File.Path != p && c.model.Beneath(a.File.Path).Change().Verdict == reach.No {
				f.Fix = "no mount can protect a symlink: give --state or --key the real path, " + text.Quote(a.File.Path)
				return f
			}
		default:
			continue
		}
		f.Edits, f.Fix = c.closeBypass()
		return f
	}
	return nil
}

func may(a reach.Answer) string {
	if a.Verdict == reach.Yes {
		return "can be"
	}
	return "may be"
}

// closeBypass returns the fix for whatever leads around the wrapper's masks.
func (c *checker) closeBypass() ([]Edit, string) {
	s := c.Sandbox
	switch {
	case c.model.Bypass().Verdict == reach.No:
		return nil, "give the key one name only, with no hard link, no open descriptor and no symlink that the sandbox can replace; then make a new key"
	case slices.ContainsFunc(s.Descriptors, func(d canon.Descriptor) bool { return d.Kind == canon.Directory }):
		return nil, closeDescriptors
	case s.UserNS != "" || s.UserNS2 != "" || s.PIDNS != "":
		return nil, "use --unshare-user --unshare-pid --cap-drop ALL, and join no existing namespace"
	case c.mounts.Bypass().Verdict != reach.No:
		return nil, "spell that destination with no symlink, outside directories that the caller may not read"
	}
	var words []string
	if len(s.Capabilities) > 0 {
		words = append(words, "--cap-drop", "ALL")
	}
	hostProcesses := s.Namespaces.PID != canon.Private || c.model.HostProc() != nil
	if s.Caller == canon.Root && s.Namespaces.User != canon.Private && hostProcesses {
		words = append(words, "--unshare-user")
	}
	if words == nil {
		return nil, "use --dev /dev, and --dev-bind only for the devices that the command needs"
	}
	return add(words...), ""
}

func (c *checker) hostRootReadable() *Finding {
	read := c.mounts.Path("/").Read
	if read.Verdict != reach.Yes {
		return nil
	}
	var ed editor
	at := read.Inside
	if at == "/" {
		at = ""
	}
	ed.replace(read.By.Op, canon.Op{Kind: canon.ROBind, Source: "/usr", Dest: at + "/usr"})
	for _, dir := range []string{"/etc", "/bin", "/lib", "/lib64"} {
		ed.replace(read.By.Op, canon.Op{Kind: canon.ROBind, Source: dir, Dest: at + dir, Absent: true})
	}
	return &Finding{
		ID: HostRootReadable, Severity: Medium, Message: "the whole host is readable, by " + read.By.String(),
		Risk:  "The command can read every file that the caller can, in other projects too, unless a mask names it.",
		Paths: []string{"/"}, Edits: ed.edits,
	}
}

// exposed returns the sensitive paths of one kind that should be hidden and are not.
func (c *checker) exposed(kind reach.Kind) (paths []string) {
	for _, s := range c.sensitive {
		if s.Kind == kind && s.Read.Verdict == reach.Yes && !slices.Contains(paths, s.Path) && !c.showsOnlyPublic(s) {
			paths = append(paths, s.Path)
		}
	}
	return paths
}

// showsOnlyPublic reports whether all that can be read of s holds no secret. Only
// .ssh has such files.
func (c *checker) showsOnlyPublic(s *sensitive) bool {
	if path.Base(s.Path) != ".ssh" {
		return false
	}
	places := c.mounts.Places(s.Path)
	for _, place := range places {
		if shown, ok := c.mounts.Behind(place.Inside); !ok || !s.IsPublic(canon.File{Path: shown.Path, Type: shown.Type}) {
			return false
		}
	}
	// A watched symlink may lead out of it.
	return len(places) > 0 && !slices.ContainsFunc(c.Watch, func(p string) bool {
		if !canon.Within(p, s.Path) && !canon.Within(p, s.File.Path) {
			return false
		}
		a := c.mounts.Path(p)
		return a.Read.Verdict == reach.Yes && !s.IsPublic(a.File)
	})
}

// mask hides paths in every place that shows them.
func (c *checker) mask(ed *editor, paths ...string) []Edit {
	for _, p := range paths {
		for _, place := range c.mounts.Places(p) {
			c.cover(ed, place)
		}
	}
	return ed.edits
}

// cover masks one place. It leaves in view what later options mount beneath it,
// which may be the workspace.
func (c *checker) cover(ed *editor, place reach.Place) {
	if slices.ContainsFunc(c.table(), func(mt reach.Mount) bool {
		return mt.Step != nil && !mt.Step.Mask && mt.Step.Index > place.By.Index && canon.Within(mt.Point, place.Inside)
	}) {
		ed.after(place.By.Op, place.Mask())
		return
	}
	ed.last(place.Mask())
}

func (c *checker) secretReadable() *Finding {
	paths, linked := c.exposed(reach.Credential), c.linkedStores()
	if paths == nil && linked == nil {
		return nil
	}
	f := &Finding{
		ID: SecretReadable, Severity: High, Paths: slices.Concat(paths, linked), Edits: c.mask(new(editor), paths...),
		Risk: "The command can copy them into its output or send them away, and act as the user.",
	}
	var cases []string
	if paths != nil {
		cases = append(cases, "credentials are readable: "+list(quoteAll(paths)))
	}
	if linked != nil {
		cases = append(cases, "credentials may be readable by another hard link: "+list(quoteAll(linked)))
		f.Fix = "no mask covers a hard link: replace the file with a copy of itself, and remove the other link (find -samefile finds it)"
	}
	f.Message = strings.Join(cases, "; ")
	return f
}

// linkedStores returns the stores that no mount shows, and that have another hard
// link on a file system of which one shows a part.
func (c *checker) linkedStores() (paths []string) {
	if c.Edition < reach.Edition2 || c.mounts.Lost() != nil {
		return nil
	}
	for _, s := range c.sensitive {
		// Where facts are missing, the answer names no mount.
		if s.Kind == reach.Credential && s.Read.Verdict == reach.Unknown && s.Read.By != nil && !slices.Contains(paths, s.Path) {
			paths = append(paths, s.Path)
		}
	}
	return paths
}

func (c *checker) socketReachable() *Finding {
	f := &Finding{
		ID: SocketReachable, Severity: High, Paths: c.exposed(reach.Daemon),
		Risk: "A read-only mount does not stop a connection, and a daemon acts outside the sandbox.",
	}
	for _, p := range c.Watch {
		if a := c.mounts.Path(p); a.File.Type == canon.Socket && a.Read.Verdict == reach.Yes && !slices.Contains(f.Paths, p) {
			f.Paths = append(f.Paths, p)
		}
	}
	if f.Paths != nil {
		f.Message = "it can connect to " + list(quoteAll(f.Paths))
		f.Edits = c.mask(new(editor), f.Paths...)
		return f
	}
	// No list knows every daemon, but most of them listen here.
	run := c.mounts.Path("/run")
	if run.Read.Verdict != reach.Yes || run.File.Empty {
		return nil
	}
	var ed editor
	c.cover(&ed, reach.Place{Inside: run.Read.Inside, Type: canon.Directory, By: run.Read.By})
	f.Severity, f.Paths, f.Edits = Low, []string{"/run"}, ed.edits
	if c.Sandbox.Namespaces.Net != canon.Private {
		f.Fix = "if /etc/resolv.conf links into /run, bind its target back, or names will not resolve"
	}
	f.Message = "it can connect to any socket under the host's /run, by " + run.Read.By.String()
	return f
}

func (c *checker) maskUndone() *Finding {
	var (
		ed           editor
		paths, cases []string
	)
	for _, g := range c.mounts.Guards() {
		if g.Step.Mask || g.Step.Op.Absent || g.Path == "/" || slices.Contains(paths, g.Path) {
			continue
		}
		a := c.mounts.Path(g.Path)
		switch {
		case g.Hides && a.Read.Verdict == reach.Yes && !a.File.Empty:
			cases = append(cases, text.Quote(g.Path)+" is readable by "+a.Read.By.String()+" despite "+g.Step.String())
			for _, place := range c.mounts.Places(g.Path) {
				// What is mounted from beneath a mask is meant to get through it.
				if source := place.By.Op.Source; source == g.Path || !canon.Within(source, g.Path) {
					c.cover(&ed, place)
				}
			}
		case !g.Hides && a.Write.Verdict == reach.Yes && !overridden(g):
			cases = append(cases, text.Quote(g.Path)+" is writable by "+a.Write.By.String()+" despite "+g.Step.String())
			c.makeReadOnly(&ed, a.Write.By.Op, g.Path, a.File.Type)
		default:
			continue
		}
		paths = append(paths, g.Path)
	}
	if paths == nil {
		return nil
	}
	return &Finding{
		ID: MaskUndone, Severity: High, Message: list(cases), Paths: paths, Edits: ed.edits,
		Risk: "The options read as if the path were protected, and it is not.",
	}
}

// overridden reports whether a later mount names g's own destination, which is
// how options are layered on purpose.
func overridden(g reach.Guard) bool {
	return g.CoveredBy != nil && g.CoveredBy.Op.Dest == g.Step.Op.Dest
}
