package ui

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// A Progress is a line on standard error that is redrawn in place. It shows
// nothing unless that is a terminal. It is not safe for concurrent use.
type Progress struct {
	verb     string
	terminal bool
	drawn    time.Time
}

// NewProgress returns a line such as "submitting 12 of 300".
func NewProgress(verb string) *Progress {
	return &Progress{verb: verb, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

// Update redraws the line, at most ten times a second. A total below done
// counts as unknown.
func (p *Progress) Update(done, total int) {
	if p.terminal && time.Since(p.drawn) >= 100*time.Millisecond {
		p.drawn = time.Now()
		line := fmt.Sprintf("%s %d", p.verb, done)
		if total >= done {
			line += fmt.Sprintf(" of %d", total)
		}
		fmt.Fprintf(os.Stderr, "\r%s\x1b[K", line)
	}
}

// Clear erases the line.
func (p *Progress) Clear() {
	if !p.drawn.IsZero() {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
