package submit

import (
	"errors"
	"io"
	"testing"

	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

func TestExit(t *testing.T) {
	oneFailed := Result{Tally: logbook.Tally{Failed: []error{io.EOF}}}
	for name, c := range map[string]struct {
		results []Result
		code    int
	}{
		"logged, or still running":        {[]Result{{Tally: logbook.Tally{Added: 1, Running: 1}}, {}}, 0},
		"a failure outlasts a good log":   {[]Result{oneFailed, {}}, ui.Failed},
		"the server stopped":              {[]Result{{}, {Stopped: io.EOF}}, ui.Failed},
		"damaged":                         {[]Result{{Stopped: local.ErrDamaged}}, ui.NotAuthentic},
		"rolled back":                     {[]Result{{Stopped: transparency.ErrRolledBack}}, ui.NotAuthentic},
		"a fork is graver than a failure": {[]Result{oneFailed, {Stopped: transparency.ErrForked}}, ui.NotAuthentic},
	} {
		err := Exit(c.results)
		if exit, ok := errors.AsType[*ui.ExitError](err); (err == nil) != (c.code == 0) || err != nil && (!ok || exit.Code != c.code) {
			t.Errorf("%s: got %#v, want status %d", name, err, c.code)
		}
	}
}
