package profile

import "github.com/sandbox-receipt/receipt/canon"

// A hashForm approves one very sandbox.
type hashForm canon.Digest

func (h hashForm) holds(s *scope) bool { return s.Hash == canon.Digest(h) }

func (h hashForm) explain(s *scope) []Cause {
	return []Cause{{
		ID: HashDiffers, Direction: canon.Different,
		Text: "the sandbox_profile_hash is not the profile's", Want: string(h), Got: string(s.Hash),
		Hint: "a hash cannot say what changed: `receipt diff GOOD.json THIS.json` can",
	}}
}

func (hashForm) coverage() Coverage {
	return Coverage{Checked: []string{"the exact sandbox_profile_hash"}}
}
