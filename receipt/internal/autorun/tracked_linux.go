package autorun

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	sizeOffset  = 36
	regularType = 0o10
	stageMask   = 0x3000
	intentToAdd = 0x2000
)

// A Blob is the version of a regular file that git's index names. Its paths are resolved.
type Blob struct {
	// Path is the file, in the work tree Tree.
	Path, Tree hostpath.Raw
	// GitDir holds the index, and Common the objects.
	GitDir, Common hostpath.Raw
	// ID is in hexadecimal: SHA-1 or, if it is longer, SHA-256.
	ID         string
	Executable bool
	// Size is that of the file when git last looked, or 0. Under a filter it is not the blob's.
	Size int64
}

// Holds reports whether git would find no change in a file that holds data.
func (b Blob) Holds(data []byte) bool {
	id, err := hex.DecodeString(b.ID)
	return err == nil && version{id: string(id)}.holds(string(data)) && (b.Size == 0 || b.Size == int64(len(data)))
}

// Tracked returns the blobs of those resolved files that git tracks in a work tree
// that counts, sorted by path.
func Tracked(files []hostpath.Raw, counts func(tree hostpath.Raw) bool) (blobs []Blob) {
	byTree := map[hostpath.Raw]map[string]bool{}
	for _, file := range files {
		tree := file.Dir()
		for len(tree) > 1 && !exists(tree+"/.git") {
			tree = tree.Dir()
		}
		if byTree[tree] == nil {
			byTree[tree] = map[string]bool{}
		}
		byTree[tree][strings.TrimPrefix(string(file), string(tree)+"/")] = true
	}
	for tree, names := range byTree {
		if counts(tree) {
			s := newSearch(Input{})
			blobs = append(blobs, s.blobs(s.gitDirOf(tree), tree, func(name []byte) bool { return names[string(name)] })...)
		}
	}
	slices.SortFunc(blobs, func(a, b Blob) int { return cmp.Compare(a.Path, b.Path) })
	return blobs
}

// Indexed returns the blobs in a git directory's index whose names are wanted. It
// needs no work tree, and takes the git directory for one.
func Indexed(gitDir hostpath.Raw, wanted func(name []byte) bool) []Blob {
	return newSearch(Input{}).blobs(gitDir, gitDir, wanted)
}

func (s *search) gitDirOf(tree hostpath.Raw) hostpath.Raw {
	return cmp.Or(s.pointedTo(tree.Join(".git"), tree), tree.Join(".git"))
}

func (s *search) blobs(dir, tree hostpath.Raw, wanted func(name []byte) bool) (blobs []Blob) {
	r := s.openRepository(dir, tree)
	if r == nil {
		return nil
	}
	format := last(s.config(r.common+"/config", 0), "extensions.objectformat")
	for name, item := range s.indexed(r.dir, format, func(name []byte, _ bool) bool { return wanted(name) }) {
		if b := item.Blob; b.ID != "" {
			b.Path, b.Tree, b.GitDir, b.Common = tree.Join(name), tree, r.dir, r.common
			blobs = append(blobs, b)
		}
	}
	return blobs
}

// blob has no ID if the entry in data is no regular file, is in conflict, or has no content yet.
func (e *entry) blob(data []byte) Blob {
	mode, flags := binary.BigEndian.Uint32(data[modeOffset:]), binary.BigEndian.Uint32(data[statSize+e.hashSize:])
	if mode>>12 != regularType || flags>>16&stageMask != 0 || flags>>16&extendedFlag != 0 && flags&intentToAdd != 0 {
		return Blob{}
	}
	return Blob{
		ID: hex.EncodeToString(data[statSize:][:e.hashSize]), Executable: mode&0o100 != 0,
		Size: int64(binary.BigEndian.Uint32(data[sizeOffset:])),
	}
}

func hashSizeOf(objectFormat string) int {
	if objectFormat == "sha256" {
		return 32
	}
	return 20
}
