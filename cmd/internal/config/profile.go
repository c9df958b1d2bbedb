package config

import (
	"fmt"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// LoadProfile reads the profile that a flag names.
func LoadProfile(source string, vars map[string]string) (*profile.Profile, error) {
	data, err := text.ReadFile(source, profile.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the profile: %w", err)
	}
	p, err := profile.Load(data, vars)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return p, nil
}
