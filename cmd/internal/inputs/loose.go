package inputs

import (
	"cmp"
	"fmt"
	"io"

	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/receipt/archive"
)

// Loose calls each with the bytes of every receipt that [Walk] finds, and with
// its name as a verdict would give it. It stops at the first error, be that from
// each, a file that cannot be read, or an archive.
func Loose(names []string, stdin io.Reader, each func(name string, data []byte) error) error {
	if err := Check(names); err != nil {
		return err
	}
	sink := &looseSink{each: each}
	Walk(names, stdin, sink)
	return sink.err
}

type looseSink struct {
	each func(name string, data []byte) error
	err  error
}

func (s *looseSink) AddFile(file string, r io.Reader) {
	if s.err != nil {
		return
	}
	for entry, err := range archive.Entries(file, r) {
		name := file
		if entry.Line > 0 {
			name = fmt.Sprintf("%s:%d", file, entry.Line)
		}
		if err != nil {
			s.Refuse(name, err)
		} else if s.err = s.each(name, entry.Data); s.err != nil {
			return
		}
	}
}

func (s *looseSink) AddArchive(name string, _ *archive.Archive) {
	s.err = cmp.Or(s.err, fmt.Errorf("%s is an archive, and this command takes loose receipts: move it away, or unpack it and name the receipts in it", name))
}

func (s *looseSink) Refuse(name string, err error) {
	if s.err == nil {
		s.err = ui.NotAuthenticError(name, err)
	}
}

func (*looseSink) Ignore(string) {}
