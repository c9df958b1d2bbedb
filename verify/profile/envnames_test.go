package profile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// job returns a run in which each of names has the given value.
func job(t *testing.T, edition reach.Edition, value, names string) *receipt.Execution {
	run := inProject("/srv/a")
	run.Options = "--unshare-all --ro-bind /usr /usr"
	for name := range strings.FieldsSeq(names) {
		run.Env = append(run.Env, name+"="+value)
	}
	e := run.Execution(t)
	e.Edition = edition
	e.Survey(receipttest.Host([]string{"/srv/a", "/usr", e.User.Home}))
	return e
}

func TestBookkeeping(t *testing.T) {
	const (
		gitHub = "CI GITHUB_ACTIONS GITHUB_SHA GITHUB_RUN_ID GITHUB_STATE GITHUB_ACTION_REF RUNNER_TRACKING_ID RUNNER_TEMP ImageOS "
		gitLab = "CI GITLAB_CI CI_JOB_ID CI_JOB_TOKEN CI_REPOSITORY_URL CI_COMMIT_SHA CI_COMMIT_MESSAGE CI_COMMIT_TITLE CI_RUNNER_DESCRIPTION "
	)
	for _, opts := range []profile.LearnOptions{{}, {Rules: true}} {
		for base, more := range map[string]string{gitHub: "GITHUB_HEAD_REF RUNNER_DEBUG", gitLab: "CI_MERGE_REQUEST_IID CI_MERGE_REQUEST_TITLE"} {
			for _, edition := range []reach.Edition{0, reach.Edition2} {
				text := learnText(t, opts, job(t, edition, "first", base))
				passes := func(e *receipt.Execution) bool { return len(matchText(t, text, e).Causes) == 0 }
				if !passes(job(t, edition, "second", base+more)) {
					t.Errorf("edition %d: the next job fails\n%s", edition, text)
				}
				for _, own := range []string{"GITHUB_DEPLOY", "CI_DB", "GITLAB_LOGIN", "RUNNER_EXTRA", "TERM_X", "KITTY_X"} {
					if got := passes(job(t, edition, "second", base+own)); got != (edition == 0) {
						t.Errorf("edition %d: with %s, passing is %t", edition, own, got)
					}
				}
				e := job(t, edition, "second", base+"CI_ENVIRONMENT_URL")
				if e.SecretValues = []string{"CI_ENVIRONMENT_URL"}; passes(e) != (edition == 0) {
					t.Errorf("edition %d: with a secret in a bookkeeping name, passing is %t", edition, passes(e))
				}
			}
		}
	}
}

func TestLearnWarnsOfASecretInClear(t *testing.T) {
	e := job(t, reach.Edition2, "https://ada:pw@a.example", "TMPDIR")
	e.SecretValues = []string{"TMPDIR"}
	learned, err := profile.Learn([]*receipt.Execution{e}, profile.LearnOptions{})
	receipttest.Check(t, err)
	if !slices.ContainsFunc(learned.Warnings, func(w string) bool { return strings.Contains(w, "the value of TMPDIR") }) {
		t.Errorf("got the warnings %q", learned.Warnings)
	}
}

func TestRegularExpressionForAWildcardIsPointedOut(t *testing.T) {
	for name, want := range map[string]bool{".*_TOKEN": true, ".+_TOKEN": true, "AWS.*": true, "*_TOKEN": false} {
		p, err := profile.Load([]byte("version: 1\nrules:\n  env:\n    deny: [\""+name+"\"]\n"), nil)
		receipttest.Check(t, err)
		e := job(t, reach.Edition2, "a", "PATH")
		notes := strings.Join(p.Assess(&e.Launch).Match(e).Coverage.NotChecked, "; ")
		if strings.Contains(notes, "regular expression") != want {
			t.Errorf("%s: not checked: %s", name, notes)
		}
	}
}
