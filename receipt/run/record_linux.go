package run

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// A record is a run's receipt on disk: in the store, the log and the output.
type record struct {
	config *Config
	key    func() ed25519.PrivateKey
	output *output // or nil
	run    *store.Run
	// unfinished is the digest of the first receipt.
	unfinished canon.Digest
	openLog    func() (*local.Log, error)
	// protected is what the state directory and the key files were before launch.
	protected map[string]os.FileInfo
}

func newRecord(p *Plan) (*record, error) {
	c := &p.config
	rec := &record{config: c, key: p.key, openLog: sync.OnceValues(func() (*local.Log, error) { return local.Open(c.Store.LogDir()) })}
	rec.protected = map[string]os.FileInfo{}
	for _, name := range p.launch.Protected {
		if info, err := os.Stat(canon.Unescape(name)); err == nil {
			rec.protected[canon.Unescape(name)] = info
		}
	}
	if c.Output == "" {
		return rec, nil
	}
	var err error
	rec.output, err = openOutput(c.Output, p.launch.Protected)
	return rec, err
}

func (rec *record) path() string { return rec.config.Store.Path(rec.run.Sequence) }

func (rec *record) sign(e *receipt.Execution, files []receipt.Subject) (*receipt.Bundle, error) {
	subjects := append([]receipt.Subject{e.Subject()}, files...)
	return receipt.Sign(receipt.Statement{Subjects: subjects, Predicate: e}, rec.key())
}

// begin writes the unfinished receipt. The output gets it too, so that a killed
// wrapper does not leave an earlier run's receipt there.
func (rec *record) begin(e *receipt.Execution) (err error) {
	defer func() {
		if err != nil && rec.config.BestEffort && rec.output != nil {
			rec.output.remove()
		}
	}()
	if rec.config.Key == nil {
		return errors.New("there is no signing key")
	}
	e.Resources = limitsInForce(e.Watched.Mounts)
	var b *receipt.Bundle
	rec.run, err = rec.config.Store.Begin(receipt.PublicKey(rec.key()), func(sequence uint64) (*receipt.Bundle, error) {
		e.Sequence = sequence
		b, err = rec.sign(e, nil)
		return b, err
	})
	if err != nil {
		return err
	}
	rec.unfinished = b.Digest()
	if !rec.config.NoLog {
		go rec.openLog() //nolint:errcheck // The call in log gets the same error.
	}
	return rec.copy(b)
}

// finish writes the final receipt. It is in the store before it is in the log,
// so that the log never holds an entry whose receipt is lost.
func (rec *record) finish(r *Result, files []receipt.Subject) (err error) {
	if err := rec.checkUnmoved(); err != nil {
		return err
	}
	r.Path, r.Execution.Supersedes = rec.path(), rec.unfinished
	if r.Bundle, err = rec.sign(r.Execution, files); err != nil {
		return err
	}
	if err := rec.run.Replace(r.Bundle); err != nil {
		return err
	}
	if !rec.config.NoLog {
		r.LogError = rec.log(r.Bundle)
	}
	return rec.copy(r.Bundle)
}

// checkUnmoved catches what a pin cannot stop. A pin holds only in the command's
// own mount namespace, and a symlink takes none. The key stays masked for this
// run wherever it goes, but the next would not know where to mask it.
func (rec *record) checkUnmoved() error {
	for name, before := range rec.protected {
		if after, err := os.Stat(name); err != nil || !os.SameFile(before, after) {
			return fmt.Errorf("%s was moved or replaced during the run, and later sandboxes could read the key where it is now: "+
				"move it back, and keep it out of directories that a sandbox can write", name)
		}
	}
	return nil
}

func (rec *record) log(b *receipt.Bundle) error {
	log, err := rec.openLog()
	if err != nil {
		return err
	}
	entry, err := log.Append(b.Signed(receipt.PublicKey(rec.key())))
	if err != nil {
		return err
	}
	b.LogEntries = append(b.LogEntries, entry)
	return rec.run.Replace(b)
}

func (rec *record) copy(b *receipt.Bundle) error {
	if rec.output == nil {
		return nil
	}
	data, err := b.Marshal()
	if err != nil {
		return err
	}
	return rec.output.write(filepath.Base(rec.path()), data)
}

// close has nothing to report: all that was written has been synced.
func (rec *record) close() {
	if rec.run != nil {
		_ = rec.run.Close()
	}
}
