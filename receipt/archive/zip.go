package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

// maxDirectorySize bounds a zip's central directory, all of which archive/zip keeps.
const maxDirectorySize = 8 << 20

var (
	errTooManyMembers = fmt.Errorf("it has more than the %d members allowed, or their names are too long", MaxMembers)
	errNotRegular     = errors.New("it is not a regular file")
)

// IsZip reports whether a file that begins with these bytes, at least four, is a zip.
func IsZip(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06"))
}

// Open reads the directory of a zip. It refuses one in which two members have
// one name or share bytes. A member that is too large is refused when it is read.
func Open(r io.ReaderAt, size int64) (*Archive, error) {
	metered := &meter{r, maxDirectorySize}
	z, err := zip.NewReader(metered, size)
	switch {
	case metered.left < 0 || z != nil && len(z.File) > MaxMembers:
		return nil, errTooManyMembers
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // no name is ever used as a path
		return nil, explain(err)
	}
	metered.left = math.MaxInt64
	// The standard library's takes an eighth of a verification's time.
	z.RegisterDecompressor(zip.Deflate, flate.NewReader)
	if err := checkDisjoint(z.File, size); err != nil {
		return nil, err
	}
	var members []Member
	for _, f := range z.File {
		// Windows PowerShell writes backslashes.
		if name := strings.ReplaceAll(f.Name, `\`, "/"); !strings.HasSuffix(name, "/") {
			name = strings.TrimPrefix(path.Clean("/"+name), "/")
			members = append(members, Member{name, func() (io.ReadCloser, error) { return openMember(f, name) }})
		}
	}
	return newArchive(members)
}

// A meter fails once too much has been read.
type meter struct {
	io.ReaderAt
	left int64
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errTooManyMembers
	}
	return m.ReaderAt.ReadAt(p, offset)
}

// checkDisjoint makes the limit on each member's expansion a limit on the whole.
func checkDisjoint(files []*zip.File, size int64) error {
	type extent struct{ start, end int64 }
	extents := make([]extent, len(files))
	for i, f := range files {
		start, err := f.DataOffset()
		if err != nil {
			return explain(err)
		}
		if start < 0 || start > size || f.CompressedSize64 > uint64(size-start) {
			return explain(io.ErrUnexpectedEOF)
		}
		const headerSize = 30
		extents[i] = extent{start - headerSize, start + int64(f.CompressedSize64)}
	}
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(extents); i++ {
		if extents[i].start < extents[i-1].end {
			return errors.New("its members overlap, as those of a zip bomb do")
		}
	}
	return nil
}

// openMember trusts the declared size, since archive/zip yields no byte beyond it.
func openMember(f *zip.File, name string) (io.ReadCloser, error) {
	const encrypted = 1
	switch {
	case !f.Mode().IsRegular():
		return nil, errNotRegular
	case f.Flags&encrypted != 0:
		return nil, errors.New("it is encrypted: unpack the archive with its password, and verify the directory")
	case f.UncompressedSize64 > MaxMemberSize && path.Base(name) != LeavesName:
		return nil, fmt.Errorf("it unpacks to more than the %d MiB allowed", MaxMemberSize>>20)
	case expandsTooFar(f.CompressedSize64, f.UncompressedSize64):
		return nil, fmt.Errorf("it unpacks to more than %d times its size, as a zip bomb does", MaxExpansion)
	}
	r, err := f.Open()
	return r, explain(err)
}

func expandsTooFar(packed, unpacked uint64) bool { return unpacked > MaxExpansion*packed }

// explain rewords the errors of archive/zip, and leaves others alone.
func explain(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, zip.ErrAlgorithm):
		return errors.New("it is packed by a method other than deflate: unpack the archive, and verify the directory")
	case corrupt, errors.Is(err, zip.ErrFormat), errors.Is(err, zip.ErrChecksum), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("it is damaged or cut short: copy it again")
	}
	return err
}
