// Package dropin installs the program that stands in for bwrap, and reads what an
// installed copy is tied to.
//
// The tie is a trailer on the copy itself. Some callers start bwrap with an empty
// environment, and one file cannot be half installed.
package dropin

import (
	"bytes"
	"errors"
	"os"
	"strings"
)

// A trailer is trailerMark, the state directory and bwrap's path, each followed
// by NUL, and then trailerMark again.
const (
	trailerMark    = "receipt-bwrap tie v1\x00"
	maxTrailerSize = 2*4096 + 64
)

// ErrNotInstalled reports a file that `receipt install` did not write.
var ErrNotInstalled = errors.New("it is not an installed drop-in")

// A Tie is what an installed drop-in knows without an environment.
type Tie struct {
	// State is the state directory, and Bwrap the real program.
	State, Bwrap string
}

func (t Tie) trailer() []byte {
	return []byte(trailerMark + t.State + "\x00" + t.Bwrap + "\x00" + trailerMark)
}

// ReadTie returns the tie of the program in that file.
func ReadTie(name string) (Tie, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Tie{}, err
	}
	if !info.Mode().IsRegular() {
		return Tie{}, ErrNotInstalled
	}
	f, err := os.Open(name)
	if err != nil {
		return Tie{}, err
	}
	defer f.Close()
	tail := make([]byte, min(info.Size(), maxTrailerSize))
	if _, err := f.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return Tie{}, err
	}
	tie, _, err := cutTrailer(tail)
	return tie, err
}

// cutTrailer returns the tie that data ends in, and what comes before it.
func cutTrailer(data []byte) (Tie, []byte, error) {
	body, ends := bytes.CutSuffix(data, []byte("\x00"+trailerMark))
	start := bytes.LastIndex(body, []byte(trailerMark+"/"))
	if !ends || start < 0 {
		return Tie{}, data, ErrNotInstalled
	}
	state, bwrap, _ := strings.Cut(string(body[start+len(trailerMark):]), "\x00")
	if !strings.HasPrefix(bwrap, "/") {
		return Tie{}, data, ErrNotInstalled
	}
	return Tie{state, bwrap}, data[:start], nil
}
