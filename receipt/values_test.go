package receipt

import (
	"strings"
	"testing"
)

func TestCheckValuesCountsExactly(t *testing.T) {
	doc := []byte(`{"a":[1,{},[],null],"b":",,,,[[{{","c":{"d":true}}`)
	if err := checkValues(doc, 9); err != nil {
		t.Error(err)
	}
	if checkValues(doc, 8) == nil {
		t.Error("nine values pass a limit of eight")
	}
}

func TestCheckValuesBoundsAnArray(t *testing.T) {
	for n, ok := range map[int]bool{maxElements: true, maxElements + 1: false} {
		doc := `{"a":[` + strings.Repeat("{},", n-1) + "[]]}"
		if err := checkValues([]byte(doc), maxStatementValues); (err == nil) != ok {
			t.Errorf("%d elements give %v", n, err)
		}
	}
}
