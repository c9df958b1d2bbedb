package locate

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// searchShown takes the places of tools and the start-up files that have been met since its last
// call. It lists and reads much, and so leaves out all that is not [finder.inSight].
func (f *finder) searchShown() {
	for f.byVariables(); len(f.places)+len(f.startups) > 0; f.byVariables() {
		places, startups := f.places, f.startups
		f.places, f.startups = nil, nil
		for _, t := range places {
			f.noteLinksOf(t)
		}
		for _, t := range places {
			f.inPlace(t)
		}
		for _, name := range startups {
			f.addEach(name, script)
		}
	}
}

// inSight reports whether the sandbox may show name or a part of it.
func (f *finder) inSight(name hostpath.Raw) bool { return f.linked || f.sight.hasPart(name) }

// noteLink notes whether a link among a user's settings leads to something that is shown. Where
// there is one there are more, at any depth, and no name tells any longer what is in sight.
func (f *finder) noteLink(link hostpath.Raw) {
	if f.moved = append(f.moved, link); !f.linked {
		target := f.targetOf(link)
		f.linked = target != "" && !target.Within("/usr") && !f.holdsHome(target) && f.sight.hasPart(target)
	}
}

// targetOf returns where name leads, or "".
func (f *finder) targetOf(name hostpath.Raw) hostpath.Raw {
	target, done := f.targets[name]
	if !done {
		target, _ = name.EvalSymlinks()
		f.targets[name] = target
	}
	return target
}

// noteLinksOf looks for such a link in the directories that t has read anyway, and in those
// of the tools that a directory of the project is named after.
func (f *finder) noteLinksOf(t tree) {
	if t.usual != "" && f.targetOf(t.root) != t.root {
		f.noteLink(t.root)
	}
	for _, parent := range []string{"", ".config/", ".local/share/"} {
		for _, e := range t.read[parent].entries {
			if dir := parent + e.name + "/"; !f.linked && e.kind == unix.DT_DIR && isOfTools(t.usual+dir) && f.projectDirs[withoutDot(e.name)] {
				f.listIn(t, dir)
			}
		}
	}
	for dir, d := range t.read {
		for _, e := range d.entries {
			if e.kind == unix.DT_LNK && isOfTools(t.usual+dir+e.name) {
				f.noteLink(t.root.Join(dir + e.name))
			}
		}
	}
}

// isOfTools reports whether a name in a home is not that of the user's own files.
func isOfTools(name string) bool {
	return name[0] == '.' || name == "snap" || strings.HasPrefix(name, "snap/")
}

// inPlace searches a home, or what a variable has moved out of one.
func (f *finder) inPlace(t tree) {
	switch usual := strings.TrimSuffix(t.usual, "/"); {
	case !f.inSight(t.root):
		return
	case usual == "":
		f.inToolDirs(t.root)
	case slices.Contains(baseDirs, usual):
		f.inToolsOf(t.root, false)
	case !f.isNeeded(t.root):
		f.inToolDir(t.root, hostpath.Raw(usual).Base())
	}
	for _, g := range inShownHome {
		for _, name := range g.names {
			if rest, inTree := strings.CutPrefix(name, t.usual); inTree {
				f.addEach(t.root.Join(rest), g.role)
			}
		}
	}
}
