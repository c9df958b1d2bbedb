package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/cmd/internal/submit"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
	"github.com/sandbox-receipt/receipt/transparency/rekor"
)

const maxSubmitJobs = 256

type submitFlags struct {
	rekor           rekor.Config
	rekorKey        string
	version, format *string
	keys            []string
	jobs            int
}

type submitReport struct {
	Logs []submittedReport `json:"logs"`
}

type submittedReport struct {
	Log      string   `json:"log"`
	Added    int      `json:"added"`
	Already  int      `json:"already"`
	Running  int      `json:"running"`
	Problems []string `json:"problems"`
	Error    string   `json:"error,omitempty"`
}

func newLogSubmitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "submit [RECEIPT...]",
		Short: "Log the receipts that missed the embedded log, and send receipts to Rekor",
		Long: `Add to the embedded log every receipt of the store that missed it, those of killed
wrappers included. With --rekor, then send them all to that server, or send only
the files named. Each proof is checked under --rekor-key and added to its receipt.

Run it again to resume: a receipt that has the proof is skipped. The exit status
is 1 if a receipt could not be logged, and 3 if the embedded log is damaged.`,
		Example: `  receipt log submit
  receipt log submit --rekor https://rekor.example --rekor-key rekor.pub
  receipt log submit run.json --rekor https://rekor.example --rekor-key rekor.pub`,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.rekor.URL, "rekor", "", "send to the Rekor server at `URL`; there is no default")
	flags.StringVar(&f.rekorKey, "rekor-key", "", "the `FILE` with that server's public key")
	f.version = addChoice(cmd, "rekor-version", "auto", "the server's version; 1 receives the whole payload, 2 only a digest", "auto", "1", "2")
	flags.StringVar(&f.rekor.TilesURL, "rekor-tiles", "", "the `URL` of Rekor v2's checkpoint and tiles, if it is not --rekor")
	flags.StringArrayVar(&f.keys, "key", nil, "a signer's `KEY` that the store lacks: a file or env://NAME; Rekor v2 needs the private one (repeatable)")
	flags.IntVarP(&f.jobs, "jobs", "j", 32, "send `N` receipts at once")
	flags.DurationVar(&f.rekor.Timeout, "timeout", rekor.DefaultTimeout, "give up on the server after this long with one receipt")
	f.format = addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if problem := f.problem(flags, files); problem != "" {
			return usageError(cmd, problem)
		}
		r, err := f.run(cmd, files)
		if len(r.Logs) == 0 {
			return err
		}
		return r.finish(cmd.OutOrStdout(), *f.format, err)
	}
	return cmd
}

func (f *submitFlags) problem(flags *pflag.FlagSet, files []string) string {
	for _, name := range []string{"rekor", "rekor-key", "rekor-version", "rekor-tiles", "key", "jobs", "timeout"} {
		if flags.Changed(name) && f.rekor.URL == "" {
			return "--" + name + " needs a server: give its URL with --rekor"
		}
	}
	switch {
	case f.rekor.URL == "" && len(files) > 0:
		return "a file can be sent only to Rekor: give --rekor URL, or name no file to catch up the embedded log"
	case f.rekor.URL != "" && f.rekorKey == "":
		return "--rekor needs --rekor-key FILE, the server's public key, to check its proofs with: get it from the operator"
	case f.jobs < 1 || f.jobs > maxSubmitJobs:
		return fmt.Sprintf("--jobs must be from 1 to %d", maxSubmitJobs)
	case f.rekor.Timeout <= 0:
		return "--timeout must be more than zero, such as 30s"
	}
	return ""
}

func (f *submitFlags) run(cmd *cobra.Command, files []string) (r submitReport, err error) {
	s, err := config.OpenStore(stateFlag(cmd))
	if err != nil && (len(files) == 0 || !errors.Is(err, fs.ErrNotExist)) {
		return r, err
	}
	for _, file := range files {
		if _, err := os.Lstat(file); err != nil {
			return r, fmt.Errorf("cannot read the receipt %s: %w", file, errors.Unwrap(err))
		}
	}
	var job submit.Job
	if f.rekor.URL != "" {
		if job, err = f.newJob(s); err != nil {
			return r, err
		}
	}
	if len(files) == 0 {
		tally, err := catchUp(s)
		if r.add("embedded", tally, err); err != nil || f.rekor.URL == "" {
			return r, err
		}
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	tally, err := send(ctx, job, files)
	r.add(f.rekor.URL, tally, err)
	return r, err
}

func catchUp(s *store.Store) (logbook.Tally, error) {
	log, err := local.Create(s.LogDir())
	if err != nil {
		return logbook.Tally{}, err
	}
	return logbook.CatchUp(s, log)
}

func (f *submitFlags) newJob(s *store.Store) (job submit.Job, err error) {
	f.rekor.API = map[string]rekor.API{"auto": rekor.Detect, "1": rekor.V1, "2": rekor.V2}[*f.version]
	if f.rekor.Log, err = loadLog("rekor", f.rekorKey); err != nil {
		return job, err
	}
	job = submit.Job{Store: s, Parallel: f.jobs}
	if job.Client, err = rekor.New(f.rekor); err != nil {
		return job, err
	}
	for _, source := range f.keys {
		if public, err := config.LoadPublicKey(source); err == nil {
			job.Signers = append(job.Signers, public)
			continue
		}
		private, err := config.LoadPrivateKey(source)
		if err != nil {
			return job, err
		}
		job.Keys = append(job.Keys, private.Key())
	}
	return job, nil
}

func send(ctx context.Context, job submit.Job, files []string) (logbook.Tally, error) {
	api, err := job.Client.Connect(ctx)
	if err != nil {
		return logbook.Tally{}, err
	}
	if api == rekor.V1 {
		ui.Warn("this is Rekor v1: its operator will see each receipt's whole payload, with its paths, host name and labels")
	}
	progress := ui.NewProgress("submitting")
	defer progress.Clear()
	job.Progress = progress.Update
	return job.Run(ctx, files)
}

func (r *submitReport) add(log string, t logbook.Tally, err error) {
	one := submittedReport{Log: log, Added: t.Added, Already: t.Already, Running: t.Running, Problems: errorTexts(t.Failed)}
	if err != nil {
		one.Error = err.Error()
	}
	r.Logs = append(r.Logs, one)
}

// finish prints r, and returns what the command should: stopped is why it ended early.
func (r submitReport) finish(w io.Writer, format string, stopped error) (err error) {
	failed := false
	for _, one := range r.Logs {
		if failed = failed || len(one.Problems) > 0; format == "text" {
			sayProblems(one.Problems)
			_, err = fmt.Fprintln(w, one)
		}
	}
	if format == "json" {
		err = writeJSON(w, r)
	}
	switch {
	case isBrokenLog(stopped):
		return logFailure(stopped)
	case stopped != nil:
		return &ui.ExitError{Code: ui.Failed, Err: fmt.Errorf("%w\nnothing is lost: the same command resumes", stopped)}
	case failed:
		return &ui.ExitError{Code: ui.Failed}
	}
	return err
}

func (r submittedReport) String() string {
	line := fmt.Sprintf("%s: %s added, %d there already", text.Safe(r.Log), text.Count(r.Added, "receipt"), r.Already)
	if r.Running > 0 {
		line += fmt.Sprintf(", %d still running", r.Running)
	}
	if len(r.Problems) > 0 {
		line += fmt.Sprintf(", %d failed", len(r.Problems))
	}
	if r.Error != "" {
		line += ", then stopped"
	}
	return line
}
