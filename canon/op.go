package canon

import "slices"

// An OpKind is a file-system option of bwrap, named without its dashes.
type OpKind string

// The operations. The -try and -fd forms of a bind are spellings of these.
const (
	Bind       OpKind = "bind"
	ROBind     OpKind = "ro-bind"
	DevBind    OpKind = "dev-bind"
	Overlay    OpKind = "overlay"
	TmpOverlay OpKind = "tmp-overlay"
	ROOverlay  OpKind = "ro-overlay"
	Tmpfs      OpKind = "tmpfs"
	Proc       OpKind = "proc"
	Dev        OpKind = "dev"
	Mqueue     OpKind = "mqueue"
	RemountRO  OpKind = "remount-ro"
	Dir        OpKind = "dir"
	MakeFile   OpKind = "file"
	BindData   OpKind = "bind-data"
	ROBindData OpKind = "ro-bind-data"
	Symlink    OpKind = "symlink"
	Chmod      OpKind = "chmod"
)

// An Op is one step in building the sandbox's file system.
type Op struct {
	// Absent marks a -try bind whose source did not exist: nothing was mounted.
	Absent bool `json:"absent,omitzero"`
	// Data is the content of file, bind-data and ro-bind-data.
	Data Sealed `json:"data,omitempty"`
	// Dest is a clean absolute path inside the sandbox. Symlinks in it are
	// followed there, not on the host.
	Dest string `json:"dest"`
	// Lower holds an overlay's resolved sources, bottom layer first.
	Lower []string `json:"lower,omitempty"`
	// Missing marks a source that could not be found and was required: the
	// command did not start.
	Missing bool   `json:"missing,omitzero"`
	Kind    OpKind `json:"op"`
	// Perms is four octal digits, on every kind that takes a mode.
	Perms string `json:"perms,omitempty"`
	// Size is a tmpfs's limit in bytes, or 0 for the kernel's default.
	Size uint64 `json:"size,omitzero,string"`
	// Source is the resolved host path of a bind, or of an overlay's writable layer.
	Source string `json:"source,omitempty"`
	// Target is a symlink's text.
	Target string `json:"target,omitempty"`
	// Work is an overlay's resolved work directory.
	Work string `json:"work,omitempty"`
}

// opShape says which fields an operation has.
type opShape struct {
	source, data bool
	minLower     int
	perms        string // the default, if it takes a mode
}

func (k OpKind) shape() (shape opShape, known bool) {
	switch k {
	case Bind, ROBind, DevBind:
		return opShape{source: true}, true
	case Overlay:
		return opShape{source: true, minLower: 1}, true
	case TmpOverlay:
		return opShape{minLower: 1}, true
	case ROOverlay:
		return opShape{minLower: 2}, true
	case Tmpfs, Dir, Chmod:
		return opShape{perms: "0755"}, true
	case MakeFile:
		return opShape{data: true, perms: "0666"}, true
	case BindData, ROBindData:
		return opShape{data: true, perms: "0600"}, true
	case Proc, Dev, Mqueue, RemountRO, Symlink:
		return opShape{}, true
	}
	return opShape{}, false
}

// IsBind reports whether k mounts one host path.
func (k OpKind) IsBind() bool { return k == Bind || k == ROBind || k == DevBind }

// Sources returns every host path that op names.
func (op Op) Sources() []string {
	paths := append(slices.Clone(op.Lower), op.Source, op.Work)
	return slices.DeleteFunc(paths, func(p string) bool { return p == "" })
}

// A Mask is an operation that the wrapper added to protect its own key. Masks
// are signed beside the hash, not in it.
type Mask struct {
	// After is the index in [Sandbox.Filesystem] of the operation that this one
	// follows. Masks with the same index keep their order.
	After int `json:"after"`
	Op    Op  `json:"op"`
}
