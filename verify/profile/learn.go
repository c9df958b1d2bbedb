package profile

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/authority"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// LearnOptions says what [Learn] writes beside the sandboxes.
type LearnOptions struct {
	Signers []Signer
	// Logs make a proof from one of them mandatory.
	Logs []transparency.Log
	// TimestampRoots, if set, make a timestamp from one of them mandatory.
	TimestampRoots *authority.Roots
	// AnyEnv accepts whatever variables are inherited, but for the loader's.
	AnyEnv bool
	// Rules writes `rules`, which speak of outcomes, in place of `sandbox`.
	Rules bool
	// SampleOf is the number of receipts that the runs were chosen from, if they were.
	SampleOf int
}

// Learned is a profile that [Learn] wrote.
type Learned struct {
	Text []byte
	// Variants holds their names. A lone variant has none, and is not listed.
	Variants []string
	// Findings is what is unsafe about the approved sandboxes, each id once.
	Findings []lint.Finding
	// Warnings is what else a person should know before relying on it.
	Warnings []string
}

// A draft is a variant that is being learned.
type draft struct {
	runs []*receipt.Execution
	// form is the YAML of the variant's form, from its key on, not indented.
	form     string
	warnings []string
}

// Learn writes a profile that accepts runs, which the caller has authenticated.
// Their commands must have exited or, in a container, started.
func Learn(runs []*receipt.Execution, opts LearnOptions) (*Learned, error) {
	if len(runs) == 0 {
		return nil, errors.New("there is no receipt to learn from")
	}
	drafts, err := makeDrafts(runs, opts)
	if err != nil {
		return nil, err
	}
	learned, w := new(Learned), new(writer)
	w.comment(fmt.Sprintf("Learned from %s. It approves all that the sandbox allowed: review it as you would code.", text.Count(max(len(runs), opts.SampleOf), "receipt")))
	if err := w.trust(opts); err != nil {
		return nil, err
	}
	w.line("outcomes: [exited, unfinished]  # an interrupted run passes too: `verify --succeeded` asks for status 0")
	if len(drafts) == 1 {
		learned.write(w, drafts[0])
	} else {
		w.nest("variants:", func() {
			for _, d := range drafts {
				w.nest("- name: "+scalar(learned.name(d)), func() { learned.write(w, d) })
			}
		})
	}
	learned.Text = stamp([]byte(w.String()))
	slices.SortStableFunc(learned.Findings, func(a, b lint.Finding) int { return int(b.Severity - a.Severity) })
	return learned, accepts(learned.Text, runs)
}

// makeDrafts writes rules for a container, which has no options of bwrap's to describe.
func makeDrafts(runs []*receipt.Execution, opts LearnOptions) (drafts []draft, err error) {
	var exact, byRules []*receipt.Execution
	for _, e := range runs {
		if opts.Rules || e.Sandbox.Container != nil {
			byRules = append(byRules, e)
		} else {
			exact = append(exact, e)
		}
	}
	if exact != nil {
		if drafts, err = sandboxDrafts(exact, opts); err != nil {
			return nil, err
		}
	}
	if byRules == nil {
		return drafts, nil
	}
	more, err := rulesDrafts(byRules, opts)
	return append(drafts, more...), err
}

func (w *writer) trust(opts LearnOptions) (err error) {
	w.line("version: %d", Version)
	if len(opts.Signers) > 0 {
		w.nest("signers:", func() {
			for _, s := range opts.Signers {
				w.signer(s)
			}
		})
	}
	w.roots("timestamp_roots", opts.TimestampRoots)
	if len(opts.Logs) > 0 {
		w.nest("logs:  # a receipt needs a proof from one of these", func() {
			for _, log := range opts.Logs {
				pem, pemErr := log.PEM()
				err = errors.Join(err, pemErr)
				w.nest("- name: "+scalar(log.Name), func() { w.nest("key: |", func() { w.block(string(pem)) }) })
			}
		})
	}
	return err
}

func (w *writer) block(lines string) {
	for line := range strings.Lines(lines) {
		w.WriteString(w.indent + line)
	}
}

// name calls a variant after its first program.
func (l *Learned) name(d draft) string {
	base := "sandbox"
	if program := d.runs[0].Command.Program; program != "" {
		base = path.Base(program)
	}
	name := base
	for n := 2; slices.Contains(l.Variants, name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	l.Variants = append(l.Variants, name)
	return name
}

// write writes a variant with the conditions that its runs need.
func (l *Learned) write(w *writer, d draft) {
	w.block(d.form)
	writeBlocked(w, d.runs)
	writeSearched(w, d.runs)
	l.warn(d.warnings...)
	var keyExposed bool
	for _, e := range d.runs {
		for _, f := range lint.Check(&e.Launch) {
			keyExposed = keyExposed || f.ID == lint.SigningKeyExposed
			if !slices.ContainsFunc(l.Findings, func(g lint.Finding) bool { return g.ID == f.ID }) {
				l.Findings = append(l.Findings, f)
			}
		}
	}
	if d.leavesAccountHome() {
		w.comment("HOME was not the account's home, and only HOME was protected.")
		w.value("account_home", "ignore")
		l.warn("HOME was not the account's home, which the sandbox left unprotected: the profile says `account_home: ignore`")
	}
	allowed := neededFindings(&d.runs[0].Launch)
	if keyExposed {
		w.comment("DANGER: the command could reach the signing key, and so forge receipts.\nFix the sandbox, as `receipt lint` says, and then remove this line.")
		allowed = append(allowed, string(lint.SigningKeyExposed))
		l.warn("THE COMMAND COULD REACH THE SIGNING KEY, and so forge receipts: the profile allows signing-key-exposed, which you should fix instead")
	}
	w.list("allow_findings", allowed)
}

func (l *Learned) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(l.Warnings, warning) {
			l.Warnings = append(l.Warnings, warning)
		}
	}
}

// leavesAccountHome reports whether d's form holds for a run only if the
// account's home is ignored.
func (d draft) leavesAccountHome() bool {
	p, err := Load(fmt.Appendf(nil, "version: %d\n%s", Version, d.form), nil)
	return err == nil && slices.ContainsFunc(d.runs, func(e *receipt.Execution) bool {
		return e.User.AccountHome != "" && !p.judge(p.variants[0], &e.Launch, newPlaces(&e.Launch)).holds
	})
}

func accepts(profile []byte, runs []*receipt.Execution) error {
	p, err := Load(profile, nil)
	if err != nil {
		return fmt.Errorf("the learned profile would not load: %w", err)
	}
	for _, e := range runs {
		if causes := p.Assess(&e.Launch).Match(e).Causes; len(causes) > 0 {
			return fmt.Errorf("the learned profile would refuse run %s: %s", e.RunID, causes[0].Text)
		}
	}
	return nil
}

const stampPrefix = "# Until this file is edited, `receipt profile learn` may replace it: "

func stamp(body []byte) []byte {
	return fmt.Appendf(slices.Clip(body), "%s%.12s\n", stampPrefix, canon.DigestOf(body).Hex())
}

// Unedited reports whether data is a profile just as [Learn] wrote it.
func Unedited(data []byte) bool {
	i := bytes.LastIndex(data, []byte(stampPrefix))
	return i >= 0 && bytes.Equal(data, stamp(data[:i]))
}
