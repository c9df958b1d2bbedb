package receipt

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Three bytes of JSON can decode to a struct of hundreds, so a document's size
// does not bound its memory. The number of its values does.
const (
	maxBundleValues    = 10_000
	maxStatementValues = 500_000
	// maxElements is lower, since a growing slice is copied again and again.
	maxElements = 100_000
)

// checkValues refuses a document with more than limit JSON values, or with too
// long an array. It leaves syntax errors to the decoder.
func checkValues(doc []byte, limit int) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true))
	for values := 0; values <= limit; {
		within, before := dec.StackIndex(dec.StackDepth())
		token, err := dec.ReadToken()
		if err != nil {
			return nil
		}
		if isName := within == '{' && before%2 == 0; isName || token.Kind() == ']' {
			continue
		}
		if values++; within == '[' && before >= maxElements {
			return fmt.Errorf("it has an array of more than %d JSON values", maxElements)
		}
	}
	return fmt.Errorf("it has more than %d JSON values", limit)
}
