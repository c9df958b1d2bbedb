package run

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/launch"
)

// Probe builds the sandbox that [Plan.Run] would build, lends it to test in place
// of the command, and signs and stores the trials. It returns what it signed and
// its file. It is there for package probe, whose Run is the one to call.
func (p *Plan) Probe(test func(*launch.Puppet) ([]receipt.Trial, error)) (*receipt.Probe, string, error) {
	if p.config.Key == nil {
		return nil, "", errors.New("there is no signing key")
	}
	rec, err := newRecord(p)
	if err != nil {
		return nil, "", err
	}
	defer rec.close()

	results := &receipt.Probe{Launch: p.launch, Started: now(), Labels: p.config.Labels}
	info, err := launch.Lend(*p.spec(nil, newObserver(p)), func(puppet *launch.Puppet) (err error) {
		results.Trials, err = test(puppet)
		return err
	})
	if errors.Is(err, launch.ErrSetup) {
		err = fmt.Errorf("nothing was tested: %w", p.explainSetup(&launch.Result{Info: info}))
	}
	if err != nil {
		return nil, "", err
	}
	results.Verdict = receipt.JudgeTrials(results.Trials)
	name, err := rec.keepProbe(results)
	return results, name, err
}

func (rec *record) keepProbe(results *receipt.Probe) (string, error) {
	b, err := receipt.Sign(receipt.Statement{Subjects: []receipt.Subject{results.Subject()}, Predicate: results}, rec.key())
	if err != nil {
		return "", err
	}
	name, err := rec.config.Store.AddProbe(b, receipt.PublicKey(rec.key()), results.Started)
	if err != nil || rec.output == nil {
		return name, err
	}
	data, err := b.Marshal()
	if err != nil {
		return name, err
	}
	return name, rec.output.write(filepath.Base(name), data)
}
