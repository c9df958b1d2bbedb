package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/inputs"
	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/cmd/internal/outfile"
	"github.com/sandbox-receipt/receipt/cmd/internal/period"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// A Request is what `receipt export` was asked to do.
type Request struct {
	// State is the value of --state, and Key that of --key.
	State, Key string
	Output     string
	Period     period.Period
	// Loose names files and directories of receipts. With any, the store's are
	// taken only if WithStore is set.
	Loose     []string
	WithStore bool
	Stdin     io.Reader
}

// Write writes the archive, whole or not at all. It returns the fingerprint of
// the key that signed it too.
func (r Request) Write(now time.Time) (result Result, signer string, err error) {
	if err := inputs.Check(r.Loose); err != nil {
		return result, "", err
	}
	r.WithStore = r.WithStore || len(r.Loose) == 0
	s, private, err := r.open()
	if err != nil {
		return result, "", err
	}
	if err := outfile.Check(r.Output, r.State, append([]string{r.Key}, r.Loose...)); err != nil {
		return result, "", err
	}
	key := private.Key()
	err = durable.StreamFile(r.Output, 0o644, func(w io.Writer) error {
		x := New(w, now, r.Period.Since, r.Period.Until)
		if r.WithStore {
			if err := exportStore(x, s); err != nil {
				return logbook.WithExitCode(err)
			}
		}
		if err := exportLoose(x, r.Loose, r.Stdin); err != nil {
			return err
		}
		result, err = x.Close(key)
		return err
	})
	return result, receipt.Fingerprint(receipt.PublicKey(key)), err
}

// open needs no state directory for loose receipts and a key that is named.
func (r *Request) open() (s *store.Store, key config.PrivateKey, err error) {
	if r.WithStore || r.Key == "" {
		if s, err = config.OpenStore(r.State); err != nil && !r.WithStore {
			return nil, key, fmt.Errorf("there is no key to sign the archive with: name one with --key\n%w", err)
		} else if err != nil {
			return nil, key, err
		}
		settings, err := config.Load(s.Dir())
		if err != nil {
			return nil, key, err
		}
		r.Key = cmp.Or(r.Key, settings.Key)
	}
	if r.Key != "" {
		key, err = config.LoadPrivateKey(r.Key)
	} else if key.Seed, err = s.Seed(); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no key in %s to sign the archive with: name one that the auditor trusts with --key", s.Dir())
	}
	return s, key, err
}

func exportStore(x *Exporter, s *store.Store) error {
	log, err := local.Create(s.LogDir())
	if err != nil {
		return err
	}
	progress := ui.NewProgress("exporting")
	defer progress.Clear()
	x.Progress = progress.Update
	return x.AddStore(s, log)
}

// exportLoose stops at the first bad file, since nothing in the archive would
// show that it was left out.
func exportLoose(x *Exporter, names []string, stdin io.Reader) error {
	return inputs.Loose(names, stdin, func(name string, data []byte) error {
		b, err := receipt.Parse(data)
		if err == nil {
			err = x.AddLoose(b)
		}
		if errors.Is(err, ErrConflict) {
			return &ui.ExitError{Code: ui.Failed, Err: fmt.Errorf("%s: %w", name, err)}
		} else if err != nil {
			return ui.NotAuthenticError(name, err)
		}
		return nil
	})
}
