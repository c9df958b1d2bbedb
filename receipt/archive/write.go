package archive

import (
	"archive/zip"
	"bytes"
	"crypto"
	"crypto/ed25519"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency"
)

// A member is closed at either of these. Sharing one lets each receipt be
// compressed against the last, and keeps the zip's directory small.
const (
	chunkReceipts = 100
	chunkSize     = 16 << 20
)

// A Writer writes an archive. After an error, its output is of no use.
type Writer struct {
	zip      *zip.Writer
	created  time.Time
	members  int
	subjects []receipt.Subject

	// chunk holds the lines of the open member. runs is zero if they are loose.
	chunk  bytes.Buffer
	lines  int
	runs   receipt.Range
	packed bytes.Buffer
	packer *flate.Writer
}

// NewWriter starts an archive whose members bear the time created.
func NewWriter(w io.Writer, created time.Time) *Writer {
	packer, _ := flate.NewWriter(nil, flate.DefaultCompression) // fails only on a bad level
	archive := &Writer{zip: zip.NewWriter(w), created: created, packer: packer}
	archive.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return &prepacked{w, &archive.packed}, nil
	})
	return archive
}

// AddRun adds a receipt of the exporter's own store. They must come in order.
func (w *Writer) AddRun(storeID string, sequence uint64, b *receipt.Bundle) error {
	if w.runs.StoreID != storeID || w.runs.Last+1 != sequence {
		if err := w.flush(); err != nil {
			return err
		}
		w.runs = receipt.Range{StoreID: storeID, First: sequence}
	}
	w.runs.Last = sequence
	return w.add(b)
}

// AddLoose adds any other signed statement.
func (w *Writer) AddLoose(b *receipt.Bundle) error {
	if w.runs.StoreID != "" {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return w.add(b)
}

// AddRecords adds the store's records of upkeep, where a reader finds them without
// reading any receipt. It may be called once.
func (w *Writer) AddRecords(records []*receipt.Bundle) error {
	for chunk := range slices.Chunk(records, chunkReceipts) {
		var lines []byte
		for _, b := range chunk {
			line, err := b.Marshal()
			if err != nil {
				return err
			}
			lines = append(lines, line...)
		}
		if err := w.writeMember(fmt.Sprintf("%supkeep-%05d.jsonl", RecordsDir, w.members+1), lines); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) add(b *receipt.Bundle) error {
	line, err := b.Marshal()
	if err != nil {
		return err
	}
	w.chunk.Write(line)
	if w.lines++; w.lines == chunkReceipts || w.chunk.Len() >= chunkSize {
		return w.flush()
	}
	return nil
}

func (w *Writer) flush() error {
	if w.lines == 0 {
		return nil
	}
	name := fmt.Sprintf("receipts/loose-%05d.jsonl", w.members+1)
	if r := w.runs; r.StoreID != "" {
		name = fmt.Sprintf("receipts/%.12s-%08d-%08d.jsonl", r.StoreID, r.First, r.Last)
	}
	err := w.writeMember(name, w.chunk.Bytes())
	w.chunk.Reset()
	w.lines, w.runs = 0, receipt.Range{}
	return err
}

// writeMember stores what is so repetitive that a reader would take it for a bomb.
func (w *Writer) writeMember(name string, data []byte) error {
	w.packed.Reset()
	w.packer.Reset(&w.packed)
	if _, err := w.packer.Write(data); err != nil {
		return err
	}
	if err := w.packer.Close(); err != nil {
		return err
	}
	method := zip.Deflate
	if expandsTooFar(uint64(w.packed.Len()), uint64(len(data))) {
		method = zip.Store
	}
	out, err := w.create(name, method)
	if err == nil {
		_, err = out.Write(data)
	}
	return err
}

// prepacked is a compressor whose output is ready before its input comes.
type prepacked struct {
	out    io.Writer
	packed *bytes.Buffer
}

func (p *prepacked) Write(data []byte) (int, error) {
	_, err := p.packed.WriteTo(p.out)
	return len(data), err
}

func (*prepacked) Close() error { return nil }

func (w *Writer) create(name string, method uint16) (io.Writer, error) {
	if w.members++; w.members > MaxMembers {
		return nil, fmt.Errorf("the archive would have more than %d members: export a shorter period", MaxMembers)
	}
	header := &zip.FileHeader{Name: name, Method: method, Modified: w.created}
	header.SetMode(0o644)
	return w.zip.CreateHeader(header)
}

func (w *Writer) writeSubject(name, content string) error {
	w.subjects = append(w.subjects, receipt.Subject{Name: name, Digest: canon.DigestOf([]byte(content))})
	return w.writeMember(name, []byte(content))
}

// AddLog adds the exporter's log: a checkpoint, and every leaf beneath it.
func (w *Writer) AddLog(c transparency.Checkpoint, leaves iter.Seq2[transparency.Hash, error]) error {
	if err := w.writeSubject(CheckpointName, c.Note); err != nil {
		return err
	}
	out, err := w.create(LeavesName, zip.Store)
	if err != nil {
		return err
	}
	for leaf, err := range leaves {
		if err == nil {
			_, err = out.Write(leaf[:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close adds the instructions, signs x with key, and ends the archive.
func (w *Writer) Close(x *receipt.Export, key ed25519.PrivateKey) error { return w.CloseWith(x, key) }

// CloseWith is [Writer.Close] for a signer whose key is Ed25519, and may be held elsewhere.
// The instructions call it by its key, unless it is a [fmt.Stringer].
func (w *Writer) CloseWith(x *receipt.Export, signer crypto.Signer) error {
	key, _ := signer.Public().(ed25519.PublicKey) // Signing refuses any other.
	name := receipt.Fingerprint(key)
	if named, ok := signer.(fmt.Stringer); ok {
		name = named.String()
	}
	if len(x.Runs) > receipt.MaxRanges || x.Store != nil && x.Store.LogTo-x.Store.LogFrom > MaxLeaves {
		return fmt.Errorf("an archive holds at most %d CI jobs and %d log entries: export a shorter period", receipt.MaxRanges, MaxLeaves)
	}
	if err := w.flush(); err != nil {
		return err
	}
	if err := w.writeSubject(InstructionsName, instructions(x, name)); err != nil {
		return err
	}
	slices.Reverse(w.subjects) // the instructions first, since every archive has them
	b, err := receipt.SignWith(receipt.Statement{Subjects: w.subjects, Predicate: x}, signer)
	if err != nil {
		return err
	}
	if _, err := b.Unverified(); err != nil {
		return fmt.Errorf("the archive's statement is %w", err)
	}
	statement, err := b.Marshal()
	if err != nil {
		return err
	}
	if err := w.writeMember(StatementName, statement); err != nil {
		return err
	}
	return w.zip.Close()
}
