package locate

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

// maxStoreEntries bounds the search of one store.
const maxStoreEntries = 1024

var (
	// largeStores hold thousands of files that their program made, and links to no secret.
	largeStores = append([]string{
		".mozilla", "/google-chrome", "/chromium", ".password-store", "/gopass", "/1Password", "/Bitwarden", "/keybase", "/ssl/private",
	}, browsers...)
	// bulkInStores are the directories in which a tool keeps no secret, but much else.
	bulkInStores = []string{".git", "cache", "http-cache", "logs", "commands", "telemetry", "cliextensions", "virtenv", "bin"}
	// programDirs are readable by all, so a link into one leads to no secret.
	programDirs = []string{"/usr/bin", "/usr/lib", "/usr/share", "/nix/store", "/gnu/store"}
)

// follow adds the secrets of a store that also lie outside it, where its mask
// does not reach: behind a symlink, or under another hard link.
func (f *finder) follow(name, variable string) {
	if typeOf(name) != unix.S_IFDIR || path.Base(name) == ".env" ||
		slices.ContainsFunc(largeStores, func(large string) bool { return strings.HasSuffix(name, large) }) {
		return
	}
	root, err := filepath.EvalSymlinks(name)
	if err != nil {
		return
	}
	linked := map[uint64][]string{}
	for _, file := range f.filesOfStore(name) {
		var st unix.Stat_t
		switch {
		case unix.Lstat(file, &st) != nil:
		case st.Mode&unix.S_IFMT == unix.S_IFLNK:
			if leadsOut(file, root) && !isPublic(file) {
				f.add(file, store, variable)
			}
		case st.Mode&unix.S_IFMT == unix.S_IFREG && st.Nlink > 1:
			linked[st.Ino] = append(linked[st.Ino], file)
			if len(linked[st.Ino]) == int(st.Nlink) {
				// All its names are in here, as with GnuPG's locks.
				delete(linked, st.Ino)
			}
		}
	}
	for _, files := range linked {
		if !isPublic(files[0]) {
			f.record(files[0], reach.Credential, variable)
		}
	}
	if path.Base(name) == ".kube" {
		f.namedByKube(name+"/config", variable)
	}
}

// filesOfStore returns all in a store that is no directory.
func (f *finder) filesOfStore(root string) (files []string) {
	left := maxStoreEntries
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		entries, whole := f.entries(queue[0], left)
		if left -= len(entries); !whole {
			f.stoppedShort(root)
		}
		for _, e := range entries {
			if e.kind != unix.DT_DIR {
				files = append(files, queue[0]+"/"+e.name)
			} else if !slices.Contains(bulkInStores, e.name) {
				queue = append(queue, queue[0]+"/"+e.name)
			}
		}
	}
	return files
}

// leadsOut is false for a link to a directory above root, so no search goes in circles.
func leadsOut(link, root string) bool {
	target, err := filepath.EvalSymlinks(link)
	return err == nil && !canon.Within(target, root) && !canon.Within(root, target) &&
		!slices.ContainsFunc(programDirs, func(dir string) bool { return canon.Within(target, dir) })
}

// isPublic reports whether an entry of a store is one that people publish with
// their dotfiles.
func isPublic(file string) bool {
	dir, name := path.Split(file)
	switch {
	case path.Ext(name) == ".pub", strings.HasPrefix(name, "known_hosts"), strings.HasPrefix(name, "authorized_keys"),
		strings.HasPrefix(name, "pubring."), slices.Contains([]string{"allowed_signers", "trustdb.gpg", "config.d", "conf.d"}, name):
		return true
	case strings.HasSuffix(dir, "/.kube/"):
		return false
	case name == "config", name == "config.yml", name == "rc", path.Ext(name) == ".conf", strings.HasSuffix(dir, ".d/") && strings.Contains(dir, "/.ssh/"):
		return !holdsSecret(file)
	}
	return false
}
