package corpus

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/archive"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// Logged gives each of bundles a proof from the corpus's log.
func (c *Corpus) Logged(bundles ...*receipt.Bundle) []*receipt.Bundle {
	signed := make([]transparency.Signed, len(bundles))
	for i, b := range bundles {
		signed[i] = b.Signed(receipt.PublicKey(c.Key))
	}
	entries, err := c.Log.AppendAll(signed)
	c.must(err)
	for i, b := range bundles {
		b.LogEntries = entries[i : i+1]
	}
	return bundles
}

// Receipts returns the logged receipts of runs first to last, of total.
func (c *Corpus) Receipts(first, last, total uint64) []*receipt.Bundle {
	var bundles []*receipt.Bundle
	for n := first; n <= last; n++ {
		e, files := c.Run(n, total)
		bundles = append(bundles, c.Sign(e, files...))
	}
	return c.Logged(bundles...)
}

// WriteArchive writes an archive of runs 1 to total.
func (c *Corpus) WriteArchive(out io.Writer, total uint64) {
	created := Start.Add(100 * 24 * time.Hour)
	w := archive.NewWriter(out, created)
	for n := uint64(1); n <= total; {
		for _, b := range c.Receipts(n, min(n+local.MaxBatch-1, total), total) {
			c.must(w.AddRun(c.StoreID, n, b))
			n++
		}
	}
	checkpoint, err := c.Log.Checkpoint()
	c.must(err)
	c.must(w.AddLog(checkpoint, c.Log.Leaves(0, checkpoint.Size)))
	c.must(w.Close(&receipt.Export{
		Created: created, Runs: []receipt.Range{{StoreID: c.StoreID, First: 1, Last: total}},
		Store: &receipt.ExportedStore{ID: c.StoreID, LogTo: checkpoint.Size},
	}, c.Key))
}

// An Edit changes the content of an archive's member, or removes it by returning
// nil. It is given nil for one that is not there.
type Edit func(content []byte) []byte

// EditRun returns the member of an archive of total runs that holds run n, and an
// edit that changes that run's line.
func (c *Corpus) EditRun(n, total uint64, edit Edit) (string, Edit) {
	first := (n-1)/100*100 + 1
	return fmt.Sprintf("receipts/%.12s-%08d-%08d.jsonl", c.StoreID, first, min(first+99, total)), func(content []byte) []byte {
		lines := slices.Collect(bytes.Lines(content))
		lines[n-first] = edit(lines[n-first])
		return bytes.Join(lines, nil)
	}
}

// Repack copies an archive as a zip tool would, with edits by member.
func (c *Corpus) Repack(out io.Writer, in io.ReaderAt, size int64, edits map[string]Edit) {
	r, err := zip.NewReader(in, size)
	c.must(err)
	w := zip.NewWriter(out)
	contents := map[string][]byte{}
	for _, f := range r.File {
		if edits[f.Name] == nil {
			c.must(w.Copy(f))
			continue
		}
		member, err := f.Open()
		c.must(err)
		contents[f.Name], err = io.ReadAll(member)
		c.must(err)
	}
	for name, edit := range edits {
		if content := edit(contents[name]); content != nil {
			member, err := w.Create(name)
			c.must(err)
			_, err = member.Write(content)
			c.must(err)
		}
	}
	c.must(w.Close())
}

// Forge is an [Edit] that changes the host's name in one receipt, and does not sign it again.
func Forge(line []byte) []byte {
	b, err := receipt.Parse(line)
	if err != nil {
		panic(err)
	}
	payload := b.Signed(nil).Payload
	forged := bytes.Replace(payload, []byte(`"build-`), []byte(`"other-`), 1)
	encode := func(p []byte) []byte { return base64.StdEncoding.AppendEncode(nil, p) }
	return bytes.Replace(line, encode(payload), encode(forged), 1)
}

// Remove is the [Edit] that removes.
func Remove([]byte) []byte { return nil }
