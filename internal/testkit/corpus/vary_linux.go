package corpus

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

// Run returns run n of total, and the files that it left. It shares memory with
// other runs. Twenty in a row are one session, with one kind of sandbox.
func (c *Corpus) Run(n, total uint64) (*receipt.Execution, []receipt.Subject) {
	e, files := c.vary(n, total)
	c.must(rehash(e))
	return e, files
}

// vary is [Corpus.Run] but for the hash. It is safe for concurrent use.
func (c *Corpus) vary(n, total uint64) (*receipt.Execution, []receipt.Subject) {
	session, r := rand.New(rand.NewPCG(c.seed, n/20)), rand.New(rand.NewPCG(^c.seed, n))
	e := *pick(session, c.approved...)
	if c.Weaker[n] {
		e = *c.weaker
	}
	e.Machine.Name = pick(session, "build-1", "build-2")
	e.Spelling.Stdio = slices.Repeat([]canon.Descriptor{pick(session,
		canon.Descriptor{Kind: canon.FIFO, Mode: canon.ReadWrite}, canon.Descriptor{Kind: canon.CharDevice, Mode: canon.ReadWrite, Path: "/dev/pts/3"},
	)}, 3)
	e.Labels = map[string]string{"repository": "acme/app", "commit": randomHex(session, 40), "run": strconv.FormatUint(n/20, 10)}
	if r.Float64() < c.OwnHash {
		reseal(&e.Launch, r)
	}
	e.StoreID, e.Sequence, e.RunID, e.Supersedes = c.StoreID, n, randomHex(r, 32), randomDigest(r)
	e.Started = Start.Add(when(n, total)).Truncate(time.Millisecond)
	e.Finished = e.Started.Add(time.Duration(r.ExpFloat64()*2000) * time.Millisecond)
	e.Outcome.ExitCode = new(pick(r, 0, 0, 0, 0, 0, 0, 1, 2))
	e.Command.Program, e.Command.Sealed = pick(r, "sh", "bash", "make", "git", "npm", "pytest"), randomSeal(r)
	e.Resources.CPUMicros, e.Resources.PeakMemory = 1000+r.Uint64N(2e6), 4096*(300+r.Uint64N(50000))
	e.Observation = reobserve(*e.Observation, e.Watched.Mounts, r)
	if c.ownDirectory {
		e = renameScratch(e, randomHex(r, len(scratchName)))
	}
	if r.IntN(10) == 0 {
		return &e, []receipt.Subject{{Name: "dist/app.tar.gz", Digest: randomDigest(r)}}
	}
	return &e, nil
}

// when spreads runs over thirteen weeks, with a busy and a quiet part to each.
func when(n, total uint64) time.Duration {
	weeks := 13 * float64(n-1) / float64(total)
	weeks += 0.1 * math.Sin(2*math.Pi*weeks)
	return time.Duration(weeks * 7 * 24 * float64(time.Hour))
}

func randomDigest(r *rand.Rand) canon.Digest { return canon.Digest("sha256:" + randomHex(r, 64)) }

func randomSeal(r *rand.Rand) canon.Sealed {
	mac, _ := hex.DecodeString(randomHex(r, 64))
	return canon.Sealed(base64.RawURLEncoding.EncodeToString(mac))
}

func rehash(e *receipt.Execution) (err error) {
	e.Hash, err = e.Sandbox.Hash()
	return err
}

// reseal gives l another token, and so another hash.
func reseal(l *receipt.Launch, r *rand.Rand) {
	s := *l.Sandbox.Sandbox
	s.SealedEnv = maps.Clone(s.SealedEnv)
	s.SealedEnv["API_TOKEN"] = randomSeal(r)
	l.Sandbox = receipt.Sandbox{Sandbox: &s}
}

// renameScratch gives the temporary directory another name wherever e mentions it.
func renameScratch(e receipt.Execution, name string) receipt.Execution {
	rename := func(paths ...*string) {
		for _, p := range paths {
			*p = strings.ReplaceAll(*p, scratchName, name)
		}
	}
	s, o := *e.Sandbox.Sandbox, *e.Observation
	s.Filesystem = edited(s.Filesystem, func(op *canon.Op) { rename(&op.Source, &op.Dest) })
	e.Watched.Files = edited(e.Watched.Files, func(f *canon.File) { rename(&f.Path) })
	o.Mounts = edited(o.Mounts, func(m *receipt.ObservedMount) { rename(&m.Point, &m.Root) })
	e.Sandbox, e.Observation = receipt.Sandbox{Sandbox: &s}, &o
	return e
}

// edited returns a copy of list, with edit applied to each element.
func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// reobserve changes the numbers that the kernel hands out anew for each sandbox.
func reobserve(o receipt.Observation, host []canon.Mount, r *rand.Rand) *receipt.Observation {
	shift := r.Uint64N(400)
	o.Namespaces = slices.Clone(o.Namespaces)
	for i := range o.Namespaces {
		if o.Namespaces[i].Private {
			o.Namespaces[i].ID += shift
		}
	}
	for _, id := range []*uint64{&o.Info.Cgroup, &o.Info.IPC, &o.Info.Mnt, &o.Info.Net, &o.Info.PID, &o.Info.UTS} {
		if *id != 0 {
			*id += shift
		}
	}
	o.Info.ChildPID = 1000 + r.IntN(4e6)
	// The kernel gives out the lowest free device numbers, so few recur.
	free := 5000 + 5*r.IntN(4)
	o.Mounts = slices.Clone(o.Mounts)
	devices := map[string]string{}
	for _, m := range host {
		devices[m.Device] = m.Device
	}
	for i, m := range o.Mounts {
		if devices[m.Device] == "" {
			devices[m.Device] = fmt.Sprintf("0:%d", free+len(devices))
		}
		o.Mounts[i].Device = devices[m.Device]
	}
	return &o
}
