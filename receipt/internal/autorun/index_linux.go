package autorun

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// The layout of an index is in gitformat-index(5).
const (
	indexBuffer  = 64 << 10
	statSize     = 40
	modeOffset   = 24
	gitlinkType  = 0o16
	extendedFlag = 0x4000
	nameMask     = 0xfff
)

// An item is what an index says of a name.
type item struct {
	Blob
	isGitlink bool
	// versions has several if the name is in conflict.
	versions []version
}

// gitlinks returns the paths of the submodules in r's index. For a census, it notes r's stage on the way.
func (s *search) gitlinks(r *repository, objectFormat string) (names []string) {
	st := newStage(r.tree, objectFormat, s.obeyed)
	st.items = s.indexed(r.dir, objectFormat, func(name []byte, isGitlink bool) bool { return isGitlink || st.replacedBy(name) != nil })
	s.stages[*r] = st
	for name, it := range st.items {
		if it.isGitlink {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// indexed reads the wanted entries from the index of the git directory dir, and
// from the shared file that holds most of them if it is split.
func (s *search) indexed(dir hostpath.Raw, objectFormat string, wanted func(name []byte, isGitlink bool) bool) map[string]item {
	hashSize, items := hashSizeOf(objectFormat), map[string]item{}
	keep := func(name []byte, it item) {
		old := items[string(name)]
		if it.versions, it.isGitlink = append(old.versions, it.versions...), it.isGitlink || old.isGitlink; len(items)+len(it.versions) > maxFound {
			s.exceed(dir+"/index", fmt.Sprint(maxFound, " paths"))
		} else {
			items[string(name)] = it
		}
	}
	// The first entries replace shared ones, and leave the name to those.
	var replacements []item
	split := s.readIndex(dir+"/index", hashSize, func(_ int, e *entry, data []byte) {
		if len(e.name) == 0 && s.step(dir) {
			replacements = append(replacements, e.item(data))
		} else if wanted(e.name, e.isGitlink) {
			keep(e.name, e.item(data))
		}
	})
	if len(split) < hashSize {
		return items
	}
	own := maps.Clone(items)
	deleted, rest := s.bitmap(dir, split[hashSize:])
	replaced, _ := s.bitmap(dir, rest)
	s.readIndex(dir.Child("sharedindex."+hex.EncodeToString(split[:hashSize])), hashSize, func(position int, e *entry, data []byte) {
		_, isDeleted := slices.BinarySearch(deleted, position)
		switch i, isReplaced := slices.BinarySearch(replaced, position); {
		case isDeleted:
		case isReplaced && i < len(replacements):
			if wanted(e.name, replacements[i].isGitlink) {
				keep(e.name, replacements[i])
			}
		case wanted(e.name, e.isGitlink):
			keep(e.name, e.item(data))
		}
	})
	maps.Copy(items, own)
	return items
}

// readIndex gives each entry and its bytes to visit, as far as the file is sound:
// git uses none that is not. It returns the "link" extension of a split index.
func (s *search) readIndex(name hostpath.Raw, hashSize int, visit func(position int, e *entry, data []byte)) (split []byte) {
	f, size := s.open(name, maxIndexBytes)
	if f == nil {
		return nil
	}
	defer f.Close()
	if s.index == nil {
		s.index = bufio.NewReaderSize(nil, indexBuffer)
	}
	r := s.index
	r.Reset(io.LimitReader(f, size-int64(hashSize)))
	var header [12]byte
	if _, err := io.ReadFull(r, header[:]); err != nil || string(header[:4]) != "DIRC" {
		return nil
	}
	e := entry{version: binary.BigEndian.Uint32(header[4:]), hashSize: hashSize}
	if e.version < 2 || e.version > 4 {
		s.exceed(name, "index versions 2 to 4")
		return nil
	}
	// Entries are parsed where they lie in the buffer: an index can hold a million.
	window, _ := r.Peek(r.Buffered())
	for i := range int(binary.BigEndian.Uint32(header[8:])) {
		n := e.parse(window)
		if n == 0 {
			_, _ = r.Discard(r.Buffered() - len(window))
			window, _ = r.Peek(indexBuffer)
			if n = e.parse(window); n == 0 {
				if len(window) == indexBuffer {
					s.exceed(name, fmt.Sprint(indexBuffer, " bytes in one entry"))
				}
				return nil
			}
		}
		visit(i, &e, window)
		window = window[n:]
	}
	_, _ = r.Discard(r.Buffered() - len(window))
	// Git writes "link" before the large extensions, but reads it anywhere.
	for _, err := io.ReadFull(r, header[:8]); err == nil && s.step(name); _, err = io.ReadFull(r, header[:8]) {
		if size := int(binary.BigEndian.Uint32(header[4:])); string(header[:4]) == "link" {
			split, _ = io.ReadAll(io.LimitReader(r, int64(min(size, maxFileBytes))))
		} else {
			_, _ = r.Discard(size)
		}
	}
	return split
}

// An entry is the last one that was parsed.
type entry struct {
	version   uint32
	hashSize  int
	name      []byte
	isGitlink bool
}

// parse reads the next entry, and returns its size. That is 0 if data holds no whole one.
func (e *entry) parse(data []byte) int {
	start := statSize + e.hashSize + 2
	if len(data) < start+2 {
		return 0
	}
	flags := binary.BigEndian.Uint16(data[start-2:])
	if flags&extendedFlag != 0 {
		start += 2
	}
	kept := 0
	if e.version == 4 {
		strip, n := offsetVarint(data[start:])
		kept, start = max(len(e.name)-strip, 0), start+n
	}
	length := int(flags&nameMask) - kept
	if flags&nameMask == nameMask || length < 0 {
		length = bytes.IndexByte(data[start:], 0)
	}
	size := start + length + 1
	if e.version != 4 {
		size = (size + 7) &^ 7
	}
	if length < 0 || size > len(data) || kept+length > indexBuffer {
		return 0
	}
	e.name = append(e.name[:kept], data[start:start+length]...)
	e.isGitlink = binary.BigEndian.Uint32(data[modeOffset:])>>12&0o17 == gitlinkType
	return size
}

// offsetVarint reads the number that gitformat-pack(5) calls an offset, and returns its size too.
func offsetVarint(data []byte) (value, size int) {
	for i, b := range data[:min(len(data), 4)] {
		if value |= int(b & 0x7f); b < 0x80 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, len(data)
}

// bitmap returns the positions that are set in an EWAH bitmap, and what follows it.
func (s *search) bitmap(dir hostpath.Raw, data []byte) (set []int, rest []byte) {
	if len(data) < 12 || uint64(binary.BigEndian.Uint32(data[4:])) > uint64(len(data)-12)/8 {
		return nil, nil
	}
	end := 8 + 8*int(binary.BigEndian.Uint32(data[4:]))
	position, literals := 0, uint64(0)
	add := func(word uint64) {
		for bit := range 64 {
			if word>>bit&1 != 0 && s.step(dir) {
				set = append(set, position+bit)
			}
		}
		position += 64
	}
	for chunk := range slices.Chunk(data[8:end], 8) {
		word := binary.BigEndian.Uint64(chunk)
		if literals > 0 {
			add(word)
			literals--
			continue
		}
		// A marker: one bit, how many words repeat it, and how many plain words follow.
		for run := uint32(word >> 1); run > 0 && s.step(dir); run-- {
			add(-(word & 1))
		}
		literals = word >> 33
	}
	return set, data[end+4:]
}
