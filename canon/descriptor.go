package canon

import "cmp"

// A Descriptor describes an open file, without its number.
type Descriptor struct {
	Kind FileType `json:"kind"`
	// Mode is empty for sockets and other kinds that have none.
	Mode Access `json:"mode,omitempty"`
	// Path is empty if the file has no name on the host, as for a pipe.
	Path string `json:"path,omitempty"`
}

// Access is the mode in which a descriptor was opened.
type Access string

// The modes of a descriptor.
const (
	Read      Access = "read"
	Write     Access = "write"
	ReadWrite Access = "read-write"
	// PathOnly is O_PATH. The holder can still open the file anew.
	PathOnly Access = "path"
)

// Compare orders descriptors by kind, path and mode, as UTF-8 bytes.
func (d Descriptor) Compare(e Descriptor) int {
	return cmp.Or(cmp.Compare(d.Kind, e.Kind), cmp.Compare(d.Path, e.Path), cmp.Compare(d.Mode, e.Mode))
}
