package corpus

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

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
	return c.Logged(c.startSigning(first, last, total)()...)
}

// startSigning signs runs first to last on every core, and returns a function that waits for them.
func (c *Corpus) startSigning(first, last, total uint64) (wait func() []*receipt.Bundle) {
	var group errgroup.Group
	bundles, cores := make([]*receipt.Bundle, last+1-first), runtime.GOMAXPROCS(0)
	for core := range cores {
		group.Go(func() (err error) {
			for i := core; i < len(bundles) && err == nil; i += cores {
				e, files := c.vary(first+uint64(i), total)
				if err = rehash(e); err == nil {
					bundles[i], err = c.sign(e, files)
				}
			}
			return err
		})
	}
	return func() []*receipt.Bundle {
		c.must(group.Wait())
		return bundles
	}
}

// WriteArchive writes an archive of runs 1 to total.
func (c *Corpus) WriteArchive(out io.Writer, total uint64) {
	created := Start.Add(100 * 24 * time.Hour)
	w := archive.NewWriter(out, created)
	after := func(n uint64) func() []*receipt.Bundle {
		return c.startSigning(n+1, min(n+local.MaxBatch, total), total)
	}
	for n, next := uint64(0), after(0); n < total; {
		// The next batch is signed while this one is logged and packed.
		batch := next()
		next = after(n + uint64(len(batch)))
		for _, b := range c.Logged(batch...) {
			n++
			c.must(w.AddRun(c.StoreID, n, b))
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
