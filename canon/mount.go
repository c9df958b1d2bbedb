package canon

import (
	"fmt"
	"strings"
)

// A Mount is a line of a mount table. Two mounts with the same Device show the
// same files wherever their Roots overlap.
//
// As text it is "POINT TYPE DEVICE ROOT OPTIONS", such as
// "/usr ext4 254:0 /usr ro,nodev", with a space or a backslash in a field
// written in octal as in /proc/PID/mountinfo.
type Mount struct {
	Point string
	// Type is the file system, such as "ext4".
	Type string
	// Device is "major:minor".
	Device string
	// Root is the directory of the file system that appears at Point.
	Root string
	// ReadOnly and NoDev are the mount's own flags.
	ReadOnly, NoDev bool
}

// appendField escapes s on the way.
func appendField(line []byte, s string) []byte {
	if strings.IndexByte(s, ' ') >= 0 || strings.IndexByte(s, '\\') >= 0 {
		s = strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\134`), " ", `\040`)
	}
	return append(line, s...)
}

// unescapeFields undoes [appendField] on each of fields, which were cut from line.
func unescapeFields(fields []string, line string) {
	if !strings.Contains(line, `\`) {
		return
	}
	for i, s := range fields {
		fields[i] = strings.ReplaceAll(strings.ReplaceAll(s, `\040`, " "), `\134`, `\`)
	}
}

// MarshalText implements [encoding.TextMarshaler].
func (m Mount) MarshalText() ([]byte, error) {
	line := make([]byte, 0, len(m.Point)+len(m.Type)+len(m.Device)+len(m.Root)+len("    rw,nodev"))
	for _, field := range [...]string{m.Point, m.Type, m.Device, m.Root} {
		line = append(appendField(line, field), ' ')
	}
	access := "rw"
	if m.ReadOnly {
		access = "ro"
	}
	if line = append(line, access...); m.NoDev {
		line = append(line, ",nodev"...)
	}
	return line, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Mount) UnmarshalText(line []byte) error {
	var fields [4]string
	text := string(line)
	rest := text
	for i := range fields {
		fields[i], rest, _ = strings.Cut(rest, " ")
	}
	unescapeFields(fields[:], text)
	m.Point, m.Type, m.Device, m.Root = fields[0], fields[1], fields[2], fields[3]
	rest, m.NoDev = strings.CutSuffix(rest, ",nodev")
	m.ReadOnly = rest == "ro"
	if !isCleanPath(m.Point) || !m.ReadOnly && rest != "rw" {
		return fmt.Errorf("malformed mount %.200q", line)
	}
	return nil
}
