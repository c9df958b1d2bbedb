package receipt

import "testing"

func TestCheckValuesCountsExactly(t *testing.T) {
	doc := []byte(`{"a":[1,{},[],null],"b":",,,,[[{{","c":{"d":true}}`)
	if err := checkValues(doc, 9); err != nil {
		t.Error(err)
	}
	if checkValues(doc, 8) == nil {
		t.Error("nine values pass a limit of eight")
	}
}
