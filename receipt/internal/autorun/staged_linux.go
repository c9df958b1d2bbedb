package autorun

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Git names its objects by it.
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const symlinkType = 0o12

// A version is what an entry of an index would have git write to the work tree.
type version struct {
	mode uint32
	// id is in binary.
	id string
}

// item gives an entry that only announces a file no version.
func (e *entry) item(data []byte) item {
	it := item{Blob: e.blob(data), isGitlink: e.isGitlink}
	v := version{binary.BigEndian.Uint32(data[modeOffset:]), string(data[statSize:][:e.hashSize])}
	if flags := binary.BigEndian.Uint32(data[statSize+e.hashSize:]); flags>>16&extendedFlag == 0 || flags&intentToAdd == 0 || !v.holds("") {
		it.versions = []version{v}
	}
	return it
}

func (v version) holds(content string) bool {
	h := sha256.New()
	if len(v.id) == sha1.Size {
		h = sha1.New() //nolint:gosec // As above.
	}
	fmt.Fprintf(h, "blob %d\x00%s", len(content), content)
	return string(h.Sum(nil)) == v.id
}

// A stage is what an index has for the protected paths of a work tree.
type stage struct {
	format string
	// protected gives each such path by its name in the tree, and above those that lie beneath a name.
	protected map[string]hostpath.Raw
	above     map[string][]hostpath.Raw
	items     map[string]item
}

func newStage(tree hostpath.Raw, format string, protected []hostpath.Raw) *stage {
	st := &stage{format: format, protected: map[string]hostpath.Raw{}, above: map[string][]hostpath.Raw{}}
	for _, name := range protected {
		if inTree, found := strings.CutPrefix(string(name), string(tree)+"/"); found {
			st.protected[inTree] = name
			for dir := path.Dir(inTree); len(dir) < len(inTree) && dir != "."; dir = path.Dir(dir) {
				st.above[dir] = append(st.above[dir], name)
			}
		}
	}
	return st
}

// replacedBy returns the protected paths that an entry would write. One above them may be a symlink.
func (st *stage) replacedBy(name []byte) (paths []hostpath.Raw) {
	if len(st.protected) == 0 {
		return nil
	}
	if bytes.HasSuffix(name, []byte("/")) || bytes.Contains(name, []byte("//")) || bytes.Contains(name, []byte("./")) {
		name = []byte(path.Clean(string(name)))
	}
	paths = slices.Clip(st.above[string(name)])
	for end := len(name); end > 0; end = bytes.LastIndexByte(name[:end], '/') {
		if protected, found := st.protected[string(name[:end])]; found {
			paths = append(paths, protected)
		}
	}
	return paths
}

// Staged returns each index to which run gave a version of a protected file that is not the work
// tree's own. Git writes that over the file as soon as the host stashes or restores, as hook managers
// do before they run a hook. isKept reports whether the mounts kept run from changing one of [Sites.Obeyed].
func (c *Census) Staged(before *Census, run Run, isKept func(hostpath.Raw) bool) (indexes []hostpath.Escaped) {
	s, found, read := c.search, map[hostpath.Raw]bool{}, map[hostpath.Raw]bool{}
	for r, now := range s.stages {
		if read[r.dir] = true; s.differs(now, before.search.stages[r], r.tree, isKept) {
			found[r.dir.Child("index")] = true
		}
	}
	// The other worktrees have their indexes in the same git directory, and the same files to protect.
	for dir, other := range before.search.checkouts {
		if read[dir] || !slices.ContainsFunc(s.indexFiles(dir, run), run.Wrote) {
			continue
		}
		for r, own := range before.search.stages {
			if r.common != other.common {
				continue
			}
			now := *own
			now.items = s.indexed(dir, own.format, func(name []byte, _ bool) bool { return own.replacedBy(name) != nil })
			if s.differs(&now, own, other.tree, isKept) || s.err != nil {
				found[dir.Child("index")] = true
			}
		}
	}
	maps.DeleteFunc(found, func(index hostpath.Raw, _ bool) bool { return !s.isWritable(index) })
	return escaped(found)
}

// indexFiles returns the files of dir's index, unless run wrote nothing there.
func (s *search) indexFiles(dir hostpath.Raw, run Run) (files []hostpath.Raw) {
	if !run.Wrote(dir) {
		return nil
	}
	for _, entry := range s.list(dir) {
		if entry.Name() == "index" || strings.HasPrefix(entry.Name(), "sharedindex.") {
			files = append(files, dir.Child(entry.Name()))
		}
	}
	return files
}

// differs reports whether now has a version that neither was nor the work tree has.
func (s *search) differs(now, was *stage, tree hostpath.Raw, isKept func(hostpath.Raw) bool) bool {
	for name, it := range now.items {
		var known []version
		if was != nil {
			known = was.items[name].versions
		}
		for _, v := range it.versions {
			if !slices.Contains(known, v) && !s.isInTree(v, tree.Join(name), known) && slices.ContainsFunc(now.replacedBy([]byte(name)), isKept) {
				return true
			}
		}
	}
	return false
}

// isInTree reports whether file is what git would make of v. Under core.fileMode, a mode stays as it was known.
func (s *search) isInTree(v version, file hostpath.Raw, known []version) bool {
	target, err := file.Readlink()
	switch isLink := err == nil; v.mode >> 12 {
	case gitlinkType:
		return exists(file.Child(".git"))
	case symlinkType:
		return isLink && v.holds(string(target))
	case regularType:
		mayRun := modeOf(file)&0o111 != 0 || slices.ContainsFunc(known, func(old version) bool { return old.mode == v.mode })
		if isLink || !isRegular(file) || v.mode&0o111 != 0 && !mayRun {
			return false
		}
		content := s.read(file)
		return s.err == nil && (v.holds(content) || v.holds(strings.ReplaceAll(content, "\r\n", "\n")))
	}
	return false
}
