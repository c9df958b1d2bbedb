package locate

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	// maxDirsOfSettings bounds the directories of a home that are searched for links to dotfiles.
	maxDirsOfSettings = 4096
	// maxDirsOfCode bounds those that are always searched, in each of codeDirs.
	maxDirsOfCode = 256
)

// addLinkedSettings adds the links into the workspace among a user's settings,
// as when the workspace holds their dotfiles. Most tools' settings can name a program.
func (f *finder) addLinkedSettings(t tree, variable string) {
	if f.workspace == "" || f.holdsHome(f.workspace) {
		return
	}
	// Only for dotfiles is it worth listing the directories of each tool.
	if f.addLinksMet(t, variable) || isNamedForDotfiles(hostpath.Raw(f.workspace.Base())) {
		f.addLinksBeneath(t, variable)
	}
	for _, dir := range codeDirs {
		if dir, inTree := strings.CutPrefix(dir, t.usual); inTree && f.mayHave(t, dir) {
			f.addLinksInCode(t.root.Join(dir), variable)
		}
	}
}

// addLinksInCode adds the links beneath root that lead to the workspace, or into it.
func (f *finder) addLinksInCode(root hostpath.Raw, variable string) {
	for i, queue := 0, []hostpath.Raw{root}; i < len(queue); i++ {
		if i == maxDirsOfCode {
			f.stoppedShort(root)
			return
		}
		f.list(queue[i], maxEntriesAbove, func(base string, kind byte) {
			switch name := queue[i].Child(base); {
			case kind == unix.DT_DIR && base[0] != '.' && name != f.workspace && !slices.Contains(notOwn, base) && !slices.Contains(ofPackages, queue[i].Base()):
				queue = append(queue, name)
			case kind == unix.DT_LNK && !f.addLink(name, variable) && f.targetOf(name) == f.workspace:
				f.record(name, reach.Startup, variable) // No mount can protect it, but the verdict must know.
			}
		})
	}
}

func isNamedForDotfiles(dir hostpath.Raw) bool {
	return strings.Contains(strings.ToLower(string(dir)), "dotfiles")
}

// addLinksBeneath adds such links at any depth. Tools also keep bulk there, so the directories
// that are named like one of the workspace's come first.
func (f *finder) addLinksBeneath(t tree, variable string) {
	mirrored := f.dirNamesOfWorkspace()
	likely, others := []string{""}, []string(nil)
	for left := maxDirsOfSettings; len(likely)+len(others) > 0; left-- {
		if left == 0 {
			f.stoppedShort(t.root)
			return
		}
		if len(likely) == 0 {
			likely, others = []string{others[0]}, others[1:]
		}
		dir := likely[0]
		likely = likely[1:]
		f.list(t.root.Join(dir), maxEntriesAbove, func(base string, kind byte) {
			if kind != unix.DT_LNK && kind != unix.DT_DIR || !isAmongSettings(t.usual+dir+base) {
				return
			}
			switch name := t.root.Join(dir + base); {
			case kind == unix.DT_LNK && f.addLink(name, variable):
			case kind == unix.DT_LNK && f.targetOf(name) == f.workspace && f.isToolsDir(name, t.usual+dir+base, entry{base, kind}):
				f.record(name, reach.Startup, variable)
			case kind == unix.DT_LNK && (!mirrored[withoutDot(base)] && t.usual+dir+base != ".config" || !leadsOut(name, f.targetOf(name.Dir())) && dir != ""):
				// Other links lead to bulk, or in circles.
			case f.isSettled(name), name == f.workspace, slices.Contains(notOwn, base):
			case mirrored[withoutDot(base)] || dir == "" || t.usual+dir == ".config/":
				likely = append(likely, dir+base+"/")
			default:
				others = append(others, dir+base+"/")
			}
		})
	}
}

func (f *finder) dirNamesOfWorkspace() map[string]bool {
	names, queue := map[string]bool{}, []hostpath.Raw{f.workspace}
	for i := 0; i < min(len(queue), maxDirsOfSettings); i++ {
		f.list(queue[i], maxEntries, func(name string, kind byte) {
			if kind == unix.DT_DIR && !slices.Contains(notOwn, name) {
				names[withoutDot(name)], queue = true, append(queue, queue[i].Child(name))
			}
		})
	}
	return names
}

// withoutDot takes off a dot, also as stow spells one.
func withoutDot(name string) string { return strings.TrimPrefix(strings.TrimPrefix(name, "."), "dot-") }

// addLinksMet reports whether the directories that t has read hold any such link.
func (f *finder) addLinksMet(t tree, variable string) (met bool) {
	for _, dir := range slices.Sorted(maps.Keys(t.read)) {
		for _, e := range t.read[dir].entries {
			usual := t.usual + dir + e.name
			if e.kind != unix.DT_LNK && e.kind != unix.DT_DIR || !isAmongSettings(usual) {
				continue
			}
			name := t.root.Join(dir + e.name)
			if e.kind == unix.DT_LNK && f.addLink(name, variable) {
				met = true
			} else if f.isToolsDir(name, usual, e) {
				f.record(name, reach.Startup, variable) // No mount can protect it, but the verdict must know.
			}
		}
	}
	return met
}

var (
	// codeDirs are those from which a tool loads code at any depth.
	codeDirs = []string{
		".vim", ".config/vim", ".local/share/nvim/site", ".emacs.d", ".config/emacs", ".doom.d", ".config/doom", ".spacemacs.d",
		".tmux", ".zsh", ".config/zsh", ".zfunc", ".bash_completion.d", ".local/share/bash-completion",
	}
	// ofPackages are the directories in those whose entries are other people's code, or bulk.
	ofPackages = []string{"bundle", "eln-cache", "elpa", "elpaca", "modules", "opt", "plugged", "plugins", "start", "straight"}
	// readByNoTool are what people call a directory of their own, beside any with "dotfiles" in its name.
	readByNoTool = []string{"cfg", "current", "dot", "dots", "files", "notes", "project", "projects", "src", "work", "workspace", "worktrees"}
)

// isToolsDir reports whether the workspace is the directory that a tool knows as usual, or a part of its code.
func (f *finder) isToolsDir(name hostpath.Raw, usual string, e entry) bool {
	if slices.Contains(codeDirs, usual) {
		return f.holdsWorkspace(name)
	}
	base := strings.ToLower(withoutDot(e.name))
	if e.kind == unix.DT_DIR && e.name != f.workspace.Base() || strings.Contains(base, "dotfiles") || slices.Contains(readByNoTool, base) {
		return false
	}
	return f.targetOf(name) == f.workspace
}

// addLink reports whether link leads into the workspace.
func (f *finder) addLink(link hostpath.Raw, variable string) bool {
	if target := f.targetOf(link); target == "" || target == f.workspace || !target.Within(f.workspace) {
		return false
	}
	if !f.isSettled(link) {
		f.add(link, startup, variable)
	}
	return true
}

// isAmongSettings reports whether a name in a home is not that of the user's own files, data or caches.
func isAmongSettings(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top[0] == '.' && top != ".local" && top != ".cache"
}
