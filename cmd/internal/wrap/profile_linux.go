package wrap

import (
	"errors"

	"github.com/sandbox-receipt/receipt/receipt/run"
)

// addProfiles makes c refuse a sandbox that one of the job's profiles would fail.
func (j *Job) addProfiles(*run.Config) error {
	if len(j.Profiles) > 0 {
		return errors.New("this version cannot enforce a profile")
	}
	return nil
}
