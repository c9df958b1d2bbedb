// Package corpus makes archives of many signed and logged receipts, for tests
// and benchmarks. It runs a few real sandboxes, and varies their receipts by a
// seed as a team's runs vary over a quarter.
package corpus

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency/local"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// Start is when the first run starts. The last starts some ninety days later.
var Start = time.Date(2026, 1, 1, 8, 0, 0, 0, time.UTC)

// A Corpus is a signer, its log, and the sandboxes that it uses.
type Corpus struct {
	Key     ed25519.PrivateKey
	StoreID string
	Log     *local.Log
	// Profile approves every run but the weaker ones, and requires the log.
	// Lax is the same, but names no log.
	Profile, Lax []byte
	// OwnHash is the share of runs with a token, and so a hash, that no other has.
	OwnHash float64
	// Weaker holds the runs that share the host's network against the profile.
	Weaker map[uint64]bool

	t        testing.TB
	seed     uint64
	approved []*receipt.Execution
	weaker   *receipt.Execution
	// ownDirectory says that each run mounts a directory that no other does.
	ownDirectory bool
}

const (
	isolated = `--unshare-all --unshare-user --cap-drop ALL --new-session --die-with-parent --setenv API_TOKEN secret --setenv LANG C.UTF-8 `
	build    = isolated + `--ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
		--proc /proc --dev /dev --tmpfs /tmp --bind $W $W --ro-bind $W/.git $W/.git `
	fetch = build + `--share-net --bind $H/.cache $H/.cache `
	agent = isolated + `--ro-bind / / --proc /proc --dev /dev --bind $W $W --ro-bind $W/.git $W/.git
		--tmpfs $H/.ssh --tmpfs $H/.aws --ro-bind /dev/null $W/.env `
)

// scratchName is the random part of the name of an agent's temporary directory.
const scratchName = "5f0c9a7e31d4b862"

// New runs three kinds of sandbox in each of four projects, with the real bwrap.
// Its profile names each sandbox.
func New(t testing.TB, seed uint64) *Corpus {
	t.Helper()
	return (&Corpus{OwnHash: 0.02, t: t, seed: seed}).runSandboxes()
}

// NewAgents is like [New], but each run has a token and a temporary directory of
// its own, as those of coding agents do. So no two have the same hash, watched
// files or observed mounts, and the profile has rules.
func NewAgents(t testing.TB, seed uint64) *Corpus {
	t.Helper()
	return (&Corpus{OwnHash: 1, ownDirectory: true, t: t, seed: seed}).runSandboxes()
}

func (c *Corpus) runSandboxes() *Corpus {
	c.t.Helper()
	w := runtest.New(c.t)
	c.Key, c.StoreID, c.Weaker = w.Config.Key, w.Config.Store.ID(), map[uint64]bool{}
	var scratch string
	if c.ownDirectory {
		dir := w.Root + "/agent/run-" + scratchName
		w.Write(dir+"/log", "x")
		scratch = "--bind " + dir + " " + dir
	}
	for _, name := range []string{"$H/.ssh/id_ed25519", "$H/.aws/credentials", "$H/.bashrc", "$H/.gitconfig", "$H/.cache/index"} {
		w.Write(name, "x")
	}
	for _, project := range []string{"api", "web", "billing", "docs"} {
		w.Work = w.Home + "/" + project
		w.Config.Dir = w.Work
		for _, name := range []string{"$W/.git/config", "$W/.git/hooks/pre-commit", "$W/.env"} {
			w.Write(name, "x")
		}
		for _, options := range []string{build, fetch, agent} {
			e, _ := w.Shell(w.Words(options+scratch), "true")
			c.approved = append(c.approved, e)
		}
	}
	c.weaker, _ = w.Shell(w.Words(agent+"--share-net "+scratch), "true")
	c.UseLog(w.Root + "/log")
	return c
}

// UseLog makes a new log in dir the corpus's own, and learns the profile anew.
func (c *Corpus) UseLog(dir string) {
	c.t.Helper()
	var err error
	c.Log, err = local.Create(dir)
	c.must(err)
	options := profile.LearnOptions{Signers: []profile.Signer{{Name: "team", Key: receipt.PublicKey(c.Key)}}, Rules: c.ownDirectory}
	c.Lax = c.learn(options)
	options.Logs = append(options.Logs, c.Log.Public())
	c.Profile = c.learn(options)
}

func (c *Corpus) learn(options profile.LearnOptions) []byte {
	runs := c.approved
	if c.ownDirectory {
		// It takes two to show that a name is random.
		for _, e := range c.approved {
			again := renameScratch(*e, "c41e8b06f97a2d53")
			c.must(rehash(&again))
			runs = append(runs, &again)
		}
	}
	learned, err := profile.Learn(runs, options)
	c.must(err)
	return learned.Text
}

func (c *Corpus) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Sign returns the receipt of e, with no proof.
func (c *Corpus) Sign(e *receipt.Execution, files ...receipt.Subject) *receipt.Bundle {
	b, err := c.sign(e, files)
	c.must(err)
	return b
}

func (c *Corpus) sign(e *receipt.Execution, files []receipt.Subject) (*receipt.Bundle, error) {
	return receipt.Sign(receipt.Statement{Subjects: append([]receipt.Subject{e.Subject()}, files...), Predicate: e}, c.Key)
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomHex(r *rand.Rand, digits int) (s string) {
	for len(s) < digits {
		s += fmt.Sprintf("%016x", r.Uint64())
	}
	return s[:digits]
}
