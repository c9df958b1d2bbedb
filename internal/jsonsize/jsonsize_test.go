package jsonsize

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestCheckCountsExactly(t *testing.T) {
	doc := []byte(`{"a":[1,{},[],null],"b":",,,,[[{{","c":{"d":true}}`)
	if err := Check(doc, 9); err != nil {
		t.Error(err)
	}
	if Check(doc, 8) == nil {
		t.Error("nine values pass a limit of eight")
	}
}

func TestCheckBoundsAnArray(t *testing.T) {
	for n, ok := range map[int]bool{maxElements: true, maxElements + 1: false} {
		doc := `{"a":[` + strings.Repeat("{},", n-1) + "[]]}"
		if err := Check([]byte(doc), 2*maxElements); (err == nil) != ok {
			t.Errorf("%d elements give %v", n, err)
		}
	}
}

// No document passes that decodes to more values than the limit.
func FuzzCheck(f *testing.F) {
	f.Add([]byte(`{"a":[1,{},[],null],"b":",[{","c":{"d":true}}`), uint8(9))
	var count func(v any) int
	count = func(v any) int {
		n := 1
		switch v := v.(type) {
		case []any:
			for _, item := range v {
				n += count(item)
			}
		case map[string]any:
			for _, item := range v {
				n += count(item)
			}
		}
		return n
	}
	f.Fuzz(func(t *testing.T, doc []byte, limit uint8) {
		var v any
		if Check(doc, int(limit)) == nil && json.Unmarshal(doc, &v) == nil && count(v) > int(limit) {
			t.Errorf("%s has %d values, and passes for %d", doc, count(v), limit)
		}
	})
}
