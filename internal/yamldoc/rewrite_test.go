package yamldoc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

// Each comment that says "keep" has a line of its own, and so belongs to no entry.
const untidy = `---
# keep 1
plain: [é, 'it''s', "a\"]#", two words]   # why
block:
-   one
# keep 2
-   "two"  # why

-
  three
nested:
    - name: a
      # keep 3
      list: [x,
        y,   # why
        z, ]
      text: |
        # not a comment
        - nor an item
    - {name: b, list: [[p, q], []], more: {}}
tall: [
  a,
  # keep 4
  b  # why
]
folded: one
  two
"json": {"a": ["b"], "c": !!str 1}
last: [z]
# keep 5
...`

func collections(v *Value) (all []*Value) {
	if v.Kind != yaml.ScalarNode {
		all = append(all, v)
	}
	for _, item := range v.Items {
		all = append(all, collections(item)...)
	}
	return all
}

func TestRewriteSaysWhatIsWanted(t *testing.T) {
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 0))
		text := strings.ReplaceAll(untidy, "\n", []string{"\n", "\r\n"}[seed%2])
		for step := range 3 {
			want, err := Read(text)
			if err != nil {
				t.Fatal(err)
			}
			name := fmt.Sprint("new", step)
			all, fresh := collections(want), &Value{Kind: yaml.ScalarNode, Text: name, Block: name, Flow: name}
			switch v := all[r.IntN(len(all))]; {
			case len(v.Items) > 1 && r.IntN(2) == 0:
				if i := r.IntN(len(v.Items)); v.Kind == yaml.SequenceNode {
					v.Items = slices.Delete(v.Items, i, i+1)
				} else if v != want && v.Items[i].Kind == yaml.ScalarNode || v.Inline {
					v.Delete(v.Keys[i].Text)
				}
			case v.Kind == yaml.MappingNode:
				v.Set(fresh, &Value{Kind: yaml.SequenceNode, Items: []*Value{fresh}, Inline: r.IntN(2) == 0})
			default:
				v.Items = slices.Insert(v.Items, r.IntN(len(v.Items)+1), fresh)
			}
			edited, err := Rewrite(text, want)
			if err != nil {
				t.Fatalf("seed %d: %v\n%s\nwant %s", seed, err, text, want.flow(true))
			}
			// The library's own decoder is the judge.
			var got, wanted any
			if yaml.Unmarshal([]byte(strings.ReplaceAll(edited, "!!str ", "")), &got) != nil || yaml.Unmarshal([]byte(want.flow(false)), &wanted) != nil || !cmp.Equal(got, wanted) {
				t.Fatalf("seed %d: %s\n%s", seed, cmp.Diff(wanted, got), edited)
			}
			for _, comment := range []string{"keep 1", "keep 2", "keep 3", "keep 4", "keep 5"} {
				if goneWithItsItem := comment == "keep 3" && !strings.Contains(edited, "list: [x"); !goneWithItsItem && !strings.Contains(edited, comment) {
					t.Fatalf("seed %d: %q is lost:\n%s", seed, comment, edited)
				}
			}
			if seed%2 == 1 && strings.Count(edited, "\n") != strings.Count(edited, "\r\n") {
				t.Fatalf("seed %d: the line ends are mixed: %q", seed, edited)
			}
			text = edited
		}
	}
}

func TestRewriteRefusesWhatItCannotDo(t *testing.T) {
	const text = "base: &base {a: b}\nother:\n  <<: *base\n  c: d\n"
	want, err := Read(text)
	if err != nil {
		t.Fatal(err)
	}
	want.Get("other").Delete("a")
	if edited, err := Rewrite(text, want); err == nil {
		t.Errorf("a merged key cannot be removed, but got %q", edited)
	}
}

// After a lone ?, each new line lands inside the key.
func TestRewriteGivesUpOnChangesThatMiss(t *testing.T) {
	want, err := Read("{'': '', a: b}")
	if err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(1, func() { _, err = Rewrite("?", want) })
	if !errors.Is(err, ErrLayout) || allocations > 10_000 {
		t.Errorf("got %v after %v allocations", err, allocations)
	}
}

// An edit is refused, or says what was wanted.
func FuzzRewrite(f *testing.F) {
	f.Add(untidy, uint8(3), true)
	f.Add("a: [b]\r\nc:\r\n- d\r\n- e", uint8(2), false)
	f.Fuzz(func(t *testing.T, text string, which uint8, adds bool) {
		if strings.Contains(text, "*") {
			t.Skip("callers bound the aliases")
		}
		want, err := Read(text)
		if err != nil || want.Kind != yaml.MappingNode {
			return
		}
		all, fresh := collections(want), &Value{Kind: yaml.ScalarNode, Text: "new", Block: "new", Flow: "new"}
		switch v := all[int(which)%len(all)]; {
		case v.Kind == yaml.MappingNode:
			v.Set(fresh, fresh)
		case adds:
			v.Items = append(v.Items, fresh)
		case len(v.Items) > 1:
			v.Items = v.Items[1:]
		}
		edited, err := Rewrite(text, want)
		if err != nil {
			return
		}
		if got, err := Read(edited); err != nil || !got.Equal(want) {
			t.Errorf("%q became %q: %v", text, edited, err)
		}
	})
}
