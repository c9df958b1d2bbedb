package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// broken returns the facts of a snapshot that do not hold in m, each with what
// holds of its name instead.
func broken(snapshot, goos string, m module) (breaks []string) {
	var promised, typeNames []string
	for line := range strings.Lines(snapshot) {
		fact := strings.TrimSpace(line)
		if rest, limited := strings.CutPrefix(fact, "["); limited {
			var only string
			if only, fact, _ = strings.Cut(rest, "] "); !slices.Contains(strings.Split(only, ","), goos) {
				continue
			}
		}
		promised = append(promised, fact)
		if name, rest, _ := strings.Cut(fact, " "); strings.HasPrefix(rest, "type") {
			typeNames = append(typeNames, name)
		}
	}
	if promised == nil {
		return []string{"nothing, since it is empty"}
	}
	d := describe(m, typeNames)
	for _, fact := range promised {
		if slices.Contains(d.facts, fact) || slices.Contains(d.implied, fact) {
			continue
		}
		name, _, _ := strings.Cut(fact, " ")
		now := "gone"
		if i := slices.IndexFunc(d.facts, func(f string) bool { return strings.HasPrefix(f, name+" ") }); i >= 0 {
			now = d.facts[i]
		}
		breaks = append(breaks, fact+"\n\tnow: "+now)
	}
	return breaks
}

func released(t *testing.T, pattern string) []string {
	names := must(filepath.Glob(filepath.Join(root, "api", pattern)))
	if len(names) == 0 {
		t.Fatalf("there is no api/%s", pattern)
	}
	return names
}

func TestReleasedNamesHold(t *testing.T) {
	for _, goos := range systems {
		t.Run(goos, func(t *testing.T) {
			t.Parallel()
			m, err := load(root, goos)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range released(t, "v*.txt") {
				for _, b := range broken(string(must(os.ReadFile(name))), goos, m) {
					t.Errorf("api/%s promises: %s", filepath.Base(name), b)
				}
			}
		})
	}
}

func TestReleasedFilesAreUntouched(t *testing.T) {
	for _, sums := range released(t, "v*.sha256") {
		for line := range strings.Lines(string(must(os.ReadFile(sums)))) {
			want, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
			if data, err := os.ReadFile(filepath.Join(root, name)); err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != want {
				t.Errorf("%s is released, and was changed or removed: restore it from git", name)
			}
		}
	}
}

const sample = `package p
const Limit = 10
type Kind string
const Plain Kind = "plain"
var Default Kind
type Base struct{ ID int }
type Item struct { Base; Name string "name"; Of Kind }
type Same = Item
func (Item) Size() int { return 0 }
func (*Item) Reset() {}
type Open interface{ Get() Kind }
type Sealed interface{ Get() Kind; sealed() }
func Find(key []byte, more ...Kind) *Item { return nil }
`

func TestWhatIsABreak(t *testing.T) {
	write := func(t *testing.T, source string) string {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"go.mod": "module example.test/m\ngo 1.26\n", "p/p.go": source, "internal/q/q.go": "package q\ntype Sort string\n",
		} {
			name = filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		return dir
	}
	promised := must(snapshot(write(t, sample), systems[:1]))
	for _, test := range []struct {
		name  string
		edits []string
		want  string // the start of a broken fact, or nothing
	}{
		{"an added name and field", []string{"Of Kind", "Of Kind; More int", "var ", "func New() {}\nvar "}, ""},
		{"a type renamed behind an alias", []string{"type Kind string", "type Class string\ntype Kind = Class", "Of Kind", "Of Class"}, ""},
		{"a type moved behind an alias", []string{"package p", "package p\nimport \"example.test/m/internal/q\"", "type Kind string", "type Kind = q.Sort", "Of Kind", "Of q.Sort"}, ""},
		{"an alias and its type swapped", []string{"type Item struct", "type Same struct", "type Same = Item", "type Item = Same"}, ""},
		{"a parameter respelled", []string{"key []byte", "name []uint8"}, ""},
		{"a pointer's method given to the value", []string{"(*Item) Reset", "(Item) Reset"}, ""},
		{"a method added to a sealed interface", []string{"sealed()", "sealed(); Put()"}, ""},
		{"a method added to an open interface", []string{"Kind }\ntype Sealed", "Kind; Put() }\ntype Sealed"}, "p.Open type"},
		{"an interface sealed", []string{"Kind }\ntype Sealed", "Kind; sealed() }\ntype Sealed"}, "p.Open type"},
		{"a method taken from a sealed interface", []string{"Get() Kind; sealed", "sealed"}, "p.Sealed.Get"},
		{"a function removed", []string{"func Find", "func find"}, "p.Find"},
		{"no longer variadic", []string{"...Kind", "[]Kind"}, "p.Find"},
		{"another value", []string{"10", "11"}, "p.Limit"},
		{"a constant given a type", []string{"Limit =", "Limit int ="}, "p.Limit"},
		{"a variable of another type", []string{"Default Kind", "Default string"}, "p.Default"},
		{"another tag", []string{`"name"`, `"title"`}, "p.Item.Name"},
		{"a field of a type that only looks alike", []string{"type Kind string", "type Kind string\ntype Class string", "Of Kind", "Of Class"}, "p.Item.Of"},
		{"a field moved into an embedded struct", []string{"; Of Kind", "", "ID int", "ID int; Of Kind"}, "p.Item.Of"},
		{"a promoted field hidden", []string{"Of Kind", "Of Kind; ID string"}, "p.Item.ID"},
		{"no longer comparable", []string{"Of Kind", "Of Kind; list []int"}, "p.Item comparable"},
		{"a value's method given to the pointer", []string{"(Item) Size", "(*Item) Size"}, "p.Item.Size"},
		{"an alias made a type", []string{"Same = Item", "Same Item"}, "p.Same"},
		{"a type made an alias of a basic one", []string{"Kind string", "Kind = string"}, "p.Kind type"},
	} {
		t.Run(test.name, func(t *testing.T) {
			source := strings.NewReplacer(test.edits...).Replace(sample)
			if source == sample {
				t.Fatal("the edits change nothing")
			}
			breaks := broken(promised, systems[0], must(load(write(t, source), systems[0])))
			if found := slices.ContainsFunc(breaks, func(b string) bool { return strings.HasPrefix(b, test.want) }); found != (test.want != "") {
				t.Errorf("got %q, want %q", breaks, test.want)
			}
		})
	}
}
