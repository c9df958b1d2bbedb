package canon

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// FileType is the type of a file on the host.
type FileType string

// The types of file.
const (
	Regular     FileType = "file"
	Directory   FileType = "directory"
	Link        FileType = "symlink"
	Socket      FileType = "socket"
	FIFO        FileType = "fifo"
	CharDevice  FileType = "char-device"
	BlockDevice FileType = "block-device"
	// Other is an open file of none of those types, such as an eventfd.
	Other FileType = "other"
	// Absent means that nothing is there.
	Absent FileType = "absent"
	// Denied means that the caller was not allowed to look.
	Denied FileType = "denied"
	// Unknown means that nobody looked, or that looking failed.
	Unknown FileType = "unknown"
)

// A File is what lstat said of one host path.
//
// As text it is "PATH [TYPE] [empty] [links N] [to TARGET] [lacks NAME...]", with
// no TYPE for a directory, such as "/home/ada lacks .aws .ssh" or
// "/bin symlink to usr/bin". Fields are escaped as in a [Mount].
type File struct {
	Path string
	Type FileType
	// Target is a symlink's text.
	Target string
	// Links is the number of hard links, given if a non-directory has several.
	Links uint32
	// Empty marks a regular file of no bytes or a directory with no entries.
	Empty bool
	// Absent holds names that were looked for in this directory and not found,
	// sorted.
	Absent []string
}

// MarshalText implements [encoding.TextMarshaler].
func (f File) MarshalText() ([]byte, error) {
	line := appendField(make([]byte, 0, len(f.Path)+len(f.Target)+16*(1+len(f.Absent))), f.Path)
	add := func(words ...string) {
		for _, word := range words {
			line = appendField(append(line, ' '), word)
		}
	}
	if f.Type != Directory {
		add(string(f.Type))
	}
	if f.Empty {
		add("empty")
	}
	if f.Links != 0 {
		add("links", strconv.FormatUint(uint64(f.Links), 10))
	}
	if f.Target != "" {
		add("to", f.Target)
	}
	if len(f.Absent) > 0 {
		add("lacks")
		add(f.Absent...)
	}
	return line, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *File) UnmarshalText(line []byte) error {
	text := string(line)
	words := strings.Split(text, " ")
	if unescapeFields(words, text); slices.Contains(words, "") || !f.parse(words) {
		return fmt.Errorf("malformed watched file %.200q", line)
	}
	return nil
}

var namedTypes = []FileType{Regular, Link, Socket, FIFO, CharDevice, BlockDevice, Other, Absent, Denied, Unknown}

func (f *File) parse(words []string) bool {
	*f, words = File{Path: words[0], Type: Directory}, words[1:]
	if len(words) > 0 && slices.Contains(namedTypes, FileType(words[0])) {
		f.Type, words = FileType(words[0]), words[1:]
	}
	if len(words) > 0 && words[0] == "empty" {
		f.Empty, words = true, words[1:]
	}
	if len(words) > 1 && words[0] == "links" {
		n, err := strconv.ParseUint(words[1], 10, 32)
		if err != nil {
			return false
		}
		f.Links, words = uint32(n), words[2:]
	}
	if len(words) > 1 && words[0] == "to" {
		f.Target, words = words[1], words[2:]
	}
	if len(words) > 1 && words[0] == "lacks" {
		f.Absent, words = words[1:], nil
	}
	return len(words) == 0 && strings.HasPrefix(f.Path, "/")
}
