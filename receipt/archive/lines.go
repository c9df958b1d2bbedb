package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"path"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt"
)

// An Entry is the bytes of what should be one receipt.
type Entry struct {
	// Line counts from 1. It is 0 in a file that holds one receipt.
	Line int
	Data []byte
}

var errTooLarge = fmt.Errorf("it is larger than the %d MiB that a receipt may be", receipt.MaxSize>>20)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// HoldsReceipts reports whether a file of that name, met in a directory or an
// archive, is to be read as receipts.
func HoldsReceipts(name string) bool {
	return extension(name) == ".json" || extension(name) == ".jsonl"
}

// Entries yields the receipts in m. An error is yielded last.
func (m Member) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r, err := m.open()
		if err != nil {
			yield(Entry{}, err)
			return
		}
		defer r.Close()
		split(m.Name, r, MaxMemberLines, yield)
	}
}

// Entries yields the receipts in a loose file. One named *.json holds one
// receipt, and one named *.jsonl holds one on each line. Any other is read by
// lines if several are not blank and the first is a whole object. An error is
// yielded last.
func Entries(name string, r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { split(name, r, math.MaxInt, yield) }
}

func split(name string, r io.Reader, maxLines int, yield func(Entry, error) bool) {
	in := bufio.NewReaderSize(r, 32<<10)
	line, err := readLine(in)
	if extension(name) != ".jsonl" && (extension(name) == ".json" || err != nil || !startsList(line, in)) {
		yield(readRest(line, in, err))
		return
	}
	for n := 1; ; n++ {
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			yield(Entry{Line: n}, explain(err))
			return
		case n > maxLines && len(line) > 0:
			yield(Entry{Line: n}, fmt.Errorf("it has more than the %d lines allowed", maxLines))
			return
		case len(bytes.TrimSpace(line)) > 0 && !yield(Entry{n, line}, nil), err != nil:
			return
		}
		line, err = readLine(in)
	}
}

func startsList(first []byte, rest *bufio.Reader) bool {
	first = bytes.TrimSpace(first)
	if !bytes.HasPrefix(first, []byte("{")) || !bytes.HasSuffix(first, []byte("}")) {
		return false
	}
	more, err := rest.Peek(rest.Size())
	return err == nil || len(bytes.TrimSpace(more)) > 0
}

// readLine returns a line of the caller's own, and [io.EOF] with the last.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if line = append(line, part...); len(line) > receipt.MaxSize {
			return nil, errTooLarge
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// readRest finishes a file whose first line was read with the error err.
func readRest(first []byte, in io.Reader, err error) (Entry, error) {
	if errors.Is(err, io.EOF) {
		return Entry{Data: first}, nil
	} else if err != nil {
		return Entry{}, explain(err)
	}
	rest, err := io.ReadAll(io.LimitReader(in, int64(receipt.MaxSize-len(first)+1)))
	if len(first)+len(rest) > receipt.MaxSize {
		return Entry{}, errTooLarge
	}
	return Entry{Data: append(first, rest...)}, explain(err)
}
