package archive

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/receipt"
)

// zipOf packs names and contents in turn.
func zipOf(t testing.TB, method uint16, members ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for i := 0; i < len(members); i += 2 {
		f, err := w.CreateHeader(&zip.FileHeader{Name: members[i], Method: method})
		if err == nil {
			_, err = io.WriteString(f, members[i+1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// patched overwrites four bytes of the last entry in a zip's directory.
func patched(data []byte, offset int, value uint32) []byte {
	binary.LittleEndian.PutUint32(data[bytes.LastIndex(data, []byte("PK\x01\x02"))+offset:], value)
	return data
}

// Offsets in an entry of a zip's directory.
const checksumAt, packedAt, unpackedAt, offsetAt = 16, 20, 24, 42

// readAll returns "NAME:LINE DATA" for each entry, and the errors.
func readAll(data []byte) (entries []string, err error) {
	a, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	members, _ := a.Members()
	for _, m := range members {
		for entry, failure := range m.Entries() {
			if err = errors.Join(err, failure); failure == nil {
				entries = append(entries, fmt.Sprintf("%s:%d %s", m.Name, entry.Line, entry.Data))
			}
		}
	}
	return entries, err
}

func TestRefusals(t *testing.T) {
	stored := func(members ...string) []byte { return zipOf(t, zip.Store, members...) }
	var many []string
	for i := range MaxMembers + 1 {
		many = append(many, fmt.Sprint(i), "")
	}
	var longNames []string
	for i := range 200 {
		longNames = append(longNames, fmt.Sprintf("%60000d", i), "")
	}
	bomb := func() []byte { return zipOf(t, zip.Deflate, "a.jsonl", strings.Repeat("0", 4<<20)) }
	for _, test := range []struct {
		name string
		zip  []byte
		want string
	}{
		{"one name twice", stored("a.json", "1", "a.json", "2"), "two members named"},
		{"one name in two cases", stored("a.json", "1", "A.JSON", "2"), "two members named"},
		{"one name in two spellings", stored("r/a.json", "1", `.\r\..\r\a.json`, "2"), "two members named"},
		{"shared bytes", patched(stored("a.json", "1", "b.json", "1"), offsetAt, 0), "overlap"},
		{"a bomb", bomb(), "zip bomb"},
		{"a bomb that understates its size", patched(bomb(), unpackedAt, 100), "damaged"},
		{"a bomb that overstates its packed size", patched(bomb(), packedAt, 1<<20), "cut short"},
		{"an oversized member", patched(stored("a.json", "1"), unpackedAt, MaxMemberSize+1), "more than the 64 MiB"},
		{"an oversized receipt", stored("a.jsonl", strings.Repeat("0", receipt.MaxSize+1)), "larger than the 16 MiB"},
		{"endless lines", stored("a.jsonl", strings.Repeat("\n", MaxMemberLines+1)), "lines allowed"},
		{"a wrong checksum", patched(stored("a.jsonl", "1\n"), checksumAt, 1), "damaged"},
		{"a copy cut short", stored("a.json", "1")[:60], "cut short"},
		{"too many members", stored(many...), "members allowed"},
		{"too large a directory", stored(longNames...), "names are too long"},
	} {
		if _, err := readAll(test.zip); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: the error is %v, want %q", test.name, err, test.want)
		}
	}
}

func TestBlankLinesMakeNoList(t *testing.T) {
	for content, want := range map[string][]int{"{}\n\n \r\n": {0}, "{}\n\n{}": {1, 3}} {
		var lines []int
		for entry, err := range Entries("-", strings.NewReader(content)) {
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, entry.Line)
		}
		if diff := cmp.Diff(want, lines); diff != "" {
			t.Errorf("%q (-want +got):\n%s", content, diff)
		}
	}
}

func TestRepackedWithItsWholePath(t *testing.T) {
	got, err := readAll(zipOf(t, zip.Store, "home/ada/audit/receipts/a.json", "1", "home/ada/audit/export.json", "x"))
	if diff := cmp.Diff([]string{"receipts/a.json:0 1"}, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestRepackedByOtherTools(t *testing.T) {
	got, err := readAll(zipOf(t, zip.Deflate,
		"audit/", "", `audit\receipts\b.jsonl`, "1\r\n\r\n2", "audit/export.json", "x", "audit/a.json", "{\n}",
		"audit/receipt.pub", "x", "__MACOSX/audit/._a.json", "x", "audit/.DS_Store", "x"))
	want := []string{"a.json:0 {\n}", "receipts/b.jsonl:1 1\r\n", "receipts/b.jsonl:3 2"}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestUnpackedReadsOnlyRegularFiles(t *testing.T) {
	a, err := OpenFS(fstest.MapFS{StatementName: {Mode: fs.ModeNamedPipe}})
	if err == nil {
		_, err = a.ReadFile(StatementName, 10)
	}
	if !errors.Is(err, errNotRegular) {
		t.Errorf("the error is %v", err)
	}
}

func TestEntriesOfLooseFiles(t *testing.T) {
	for _, test := range []struct {
		name, content string
		want          []Entry
	}{
		{"a.json", "{}\n{}\n", []Entry{{0, []byte("{}\n{}\n")}}},
		{"-", "{}\n", []Entry{{0, []byte("{}\n")}}},
		{"-", "{\n}\n", []Entry{{0, []byte("{\n}\n")}}},
		{"-", "{}\n{}", []Entry{{1, []byte("{}\n")}, {2, []byte("{}")}}},
		{"a.JSONL", "x\n", []Entry{{1, []byte("x\n")}}},
		{"a.json", "", []Entry{{}}},
	} {
		var got []Entry
		for entry, err := range Entries(test.name, strings.NewReader(test.content)) {
			if got = append(got, entry); err != nil {
				t.Error(err)
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s with %q (-want +got):\n%s", test.name, test.content, diff)
		}
	}
}

func TestWriterMakesNoBomb(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out, time.Now())
	content := strings.Repeat("0", 1<<20)
	if err := errors.Join(w.writeMember("a.json", []byte(content)), w.zip.Close()); err != nil {
		t.Fatal(err)
	}
	if got, err := readAll(out.Bytes()); err != nil || len(got) != 1 || got[0] != "a.json:0 "+content {
		t.Errorf("it reads back as %d entries: %v", len(got), err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(zipOf(f, zip.Deflate, "a/export.json", "{}", "a/r.jsonl", "{}\n{}\n"))
	f.Add(patched(zipOf(f, zip.Store, "a.json", "1", "b.json", "1"), offsetAt, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := readAll(data)
		size := 0
		for _, entry := range entries {
			_, content, _ := strings.Cut(entry[strings.LastIndex(entry, ":")+1:], " ")
			size += len(content)
		}
		if size > MaxExpansion*len(data) {
			t.Errorf("%d bytes unpacked to %d", len(data), size)
		}
	})
}

func FuzzEntries(f *testing.F) {
	f.Add("-", []byte("{}\n\n{}"))
	f.Add("a.json", []byte("{\n}"))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		var all []byte
		for entry, err := range Entries(name, bytes.NewReader(data)) {
			if err != nil {
				t.Skip(err)
			}
			all = append(all, entry.Data...)
		}
		if !bytes.Equal(bytes.Join(bytes.Fields(all), nil), bytes.Join(bytes.Fields(data), nil)) {
			t.Errorf("%q was read as %q", data, all)
		}
	})
}
