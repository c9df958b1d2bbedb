package locate

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// addLinkedSettings adds the links into the workspace among a user's settings,
// as when the workspace holds their dotfiles. Most tools' settings can name a program.
func (f *finder) addLinkedSettings(t tree, variable string) {
	if f.workspace == "" || f.holdsHome(f.workspace) {
		return
	}
	if !f.addLinksMet(t, variable) {
		return
	}
	// Only now is it worth listing the directory of each tool.
	for _, dir := range []string{"", ".config/"} {
		for _, e := range t.read[dir].entries {
			if e.kind == unix.DT_DIR && isAmongSettings(t.usual+dir+e.name) && !f.isSettled(t.root.Join(dir+e.name)) {
				f.listIn(t, dir+e.name+"/")
			}
		}
	}
	f.addLinksMet(t, variable)
}

// addLinksMet reports whether the directories that t has read hold any such link.
func (f *finder) addLinksMet(t tree, variable string) (met bool) {
	for _, dir := range slices.Sorted(maps.Keys(t.read)) {
		for _, e := range t.read[dir].entries {
			if e.kind != unix.DT_LNK || !isAmongSettings(t.usual+dir+e.name) {
				continue
			}
			link := t.root.Join(dir + e.name)
			if target, err := link.EvalSymlinks(); err != nil || target == f.workspace || !target.Within(f.workspace) {
				continue
			}
			if met = true; !f.isSettled(link) {
				f.add(link, startup, variable)
			}
		}
	}
	return met
}

// isAmongSettings reports whether a name in a home is not that of the user's own files, data or caches.
func isAmongSettings(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top[0] == '.' && top != ".local" && top != ".cache"
}
