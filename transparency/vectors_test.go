package transparency_test

import (
	"crypto/ed25519"
	"errors"
	"path/filepath"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/vectortest"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/internal/logtest"
)

const vectorDir = "../testvectors/transparency"

// The outcomes that a vector can expect.
const (
	valid       = "valid"
	invalid     = "invalid"
	unknownLog  = "unknown-log"
	wrongEntry  = "wrong-entry"
	rolledBack  = "rolled-back"
	notExtended = "not-extended"
)

func outcome(err error) string {
	switch {
	case err == nil:
		return valid
	case errors.Is(err, transparency.ErrUnknownLog):
		return unknownLog
	case errors.Is(err, transparency.ErrWrongEntry):
		return wrongEntry
	case errors.Is(err, transparency.ErrRolledBack):
		return rolledBack
	case errors.Is(err, transparency.ErrForked):
		return notExtended
	}
	return invalid
}

type header struct {
	Name   string   `json:"name"`
	Expect string   `json:"expect"`
	Logs   []string `json:"logs"`
}

type signedJSON struct {
	PayloadType string            `json:"payloadType"`
	Payload     []byte            `json:"payload"`
	Signature   []byte            `json:"signature"`
	Key         ed25519.PublicKey `json:"key"`
}

type entryVector struct {
	header
	Index  *int64             `json:"index,omitzero"`
	Time   int64              `json:"time,omitzero"`
	Signed signedJSON         `json:"signed"`
	Entry  transparency.Entry `json:"entry"`
}

type checkpointVector struct {
	header
	Checkpoint string `json:"checkpoint"`
}

type consistencyVector struct {
	header
	Old   string              `json:"old"`
	New   string              `json:"new"`
	Proof []transparency.Hash `json:"proof"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func publicKey(name string) ed25519.PublicKey { return logtest.Key(name).Public().(ed25519.PublicKey) }

func newHeader(name, expect string, logs ...transparency.Log) header {
	h := header{Name: name, Expect: expect}
	for _, l := range logs {
		h.Logs = append(h.Logs, string(must(l.PEM())))
	}
	return h
}

func (h header) trusted() []transparency.Log {
	var logs []transparency.Log
	for _, key := range h.Logs {
		logs = append(logs, must(transparency.ParseLog("log", []byte(key))))
	}
	return logs
}

func (h header) check(t *testing.T, err error) {
	t.Helper()
	if got := outcome(err); got != h.Expect {
		t.Errorf("%s: %s (%v), want %s", h.Name, got, err, h.Expect)
	}
}

func load[V any](t testing.TB, name string) []V {
	return vectortest.Load[V](t, filepath.Join(vectorDir, name))
}

func (h header) name() string { return h.Name }

func TestVectorsAreCurrent(t *testing.T) {
	vectortest.CheckCurrent(t, filepath.Join(vectorDir, "entries.json"), entryVectors(), entryVector.name)
	vectortest.CheckCurrent(t, filepath.Join(vectorDir, "checkpoints.json"), checkpointVectors(), checkpointVector.name)
	vectortest.CheckCurrent(t, filepath.Join(vectorDir, "consistency.json"), consistencyVectors(), consistencyVector.name)
}

func TestEntryVectors(t *testing.T) {
	for _, v := range load[entryVector](t, "entries.json") {
		in, err := transparency.Verify(v.Entry, transparency.Signed(v.Signed), v.trusted())
		v.check(t, err)
		if err == nil && (in.Index != *v.Index || in.Time.IsZero() != (v.Time == 0) || v.Time != 0 && in.Time.Unix() != v.Time) {
			t.Errorf("%s: index %d at %v", v.Name, in.Index, in.Time)
		}
	}
}

func TestCheckpointVectors(t *testing.T) {
	for _, v := range load[checkpointVector](t, "checkpoints.json") {
		_, err := transparency.OpenCheckpoint(v.Checkpoint, v.trusted())
		v.check(t, err)
	}
}

func TestConsistencyVectors(t *testing.T) {
	for _, v := range load[consistencyVector](t, "consistency.json") {
		old, now := must(transparency.OpenCheckpoint(v.Old, v.trusted())), must(transparency.OpenCheckpoint(v.New, v.trusted()))
		v.check(t, now.Extends(old, v.Proof))
	}
}
