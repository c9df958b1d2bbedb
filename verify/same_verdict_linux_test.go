package verify_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sandbox-receipt/receipt/internal/testkit/corpus"
	"github.com/sandbox-receipt/receipt/receipt/archive"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// corruptions returns copies of a JSON value with one fault each, by where and what
// that is: any value changed or removed, and any element of an array doubled.
func corruptions(r *rand.Rand, value any) map[string]any {
	all := map[string]any{}
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			without := maps.Clone(v)
			delete(without, name)
			all["/"+name+" removed"] = without
			for what, member := range corruptions(r, v[name]) {
				with := maps.Clone(v)
				with[name] = member
				all["/"+name+what] = with
			}
		}
	case []any:
		for i := range v {
			all[fmt.Sprint("/", i, " removed")] = slices.Concat(v[:i], v[i+1:])
			all[fmt.Sprint("/", i, " doubled")] = slices.Concat(v, v[i:i+1])
			for what, element := range corruptions(r, v[i]) {
				all[fmt.Sprint("/", i, what)] = slices.Concat(v[:i], []any{element}, v[i+1:])
			}
		}
	case string:
		flip := func(b []byte) []byte { return flipAt(r.IntN(len(b)))(b) }
		if n, err := strconv.Atoi(v); err == nil {
			all[" changed"] = strconv.Itoa(n + 1)
		} else if raw, err := base64.StdEncoding.DecodeString(v); err == nil {
			all[" changed"] = base64.StdEncoding.EncodeToString(flip(raw))
		} else {
			all[" changed"] = string(bytes.ToValidUTF8(flip([]byte(v)), nil))
		}
	}
	return all
}

func TestSameVerdictAloneAndInAnArchive(t *testing.T) {
	const total = 5
	c := corpus.New(t, 1)
	var whole bytes.Buffer
	c.WriteArchive(&whole, total)
	member, _ := c.EditRun(1, total, nil)
	content := noError(noError(archive.Open(bytes.NewReader(whole.Bytes()), int64(whole.Len()))).ReadFile(member, 1<<20))
	lines := slices.Collect(bytes.Lines(content))

	met := map[profile.CauseID]bool{}
	for seed, yaml := range [][]byte{c.Lax, c.Profile, c.Profile} {
		v := noError(verify.New(verify.Policy{Profile: noError(profile.Load(yaml, nil))}))
		var bundle any
		if err := json.Unmarshal(lines[2*seed], &bundle); err != nil {
			t.Fatal(err)
		}
		for what, corrupt := range corruptions(rand.New(rand.NewPCG(uint64(seed), 0)), bundle) {
			line := noError(json.Marshal(corrupt))
			verdict := v.Verify(line)
			var alone, inside []string
			for _, cause := range verdict.Causes {
				alone, met[cause.ID] = append(alone, fmt.Sprint(verdict.Status, " ", cause.ID)), true
			}
			var zip bytes.Buffer
			c.Repack(&zip, bytes.NewReader(whole.Bytes()), int64(whole.Len()), map[string]corpus.Edit{member: becomes(line)})
			set := v.NewSet(verify.SetOptions{})
			set.AddArchive("a", noError(archive.Open(bytes.NewReader(zip.Bytes()), int64(zip.Len()))))
			for _, g := range noError(set.Close()).Causes {
				// Only an archive can tell these.
				if g.ID != verify.Missing && g.ID != verify.NotInLog {
					inside = append(inside, fmt.Sprint(g.Status, " ", g.ID))
				}
			}
			if !slices.Equal(alone, inside) {
				t.Errorf("seed %d, %s: %q alone, and %q in an archive", seed, what, alone, inside)
			}
		}
	}
	for _, id := range []profile.CauseID{verify.Malformed, verify.BadSignature, verify.BadLogProof, verify.NoLogProof} {
		if !met[id] {
			t.Errorf("no corruption gave the cause %s", id)
		}
	}
}
