package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/smallfile"

	"github.com/sandbox-receipt/receipt/verify/profile"
)

// PresetScheme begins the name of a built-in profile.
const PresetScheme = "preset:"

// ReadProfile returns the text of the profile that a flag names: a file, or preset:NAME.
func ReadProfile(source string) ([]byte, error) {
	if name, builtin := strings.CutPrefix(source, PresetScheme); builtin {
		return profile.Builtin(name)
	}
	data, err := smallfile.Read(source, profile.MaxSize)
	if err != nil && slices.Contains(profile.BuiltinNames(), source) {
		return nil, fmt.Errorf("cannot read the profile: %w: the built-in one is %s", err, PresetScheme+source)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the profile: %w", err)
	}
	return data, nil
}

// LoadProfile loads the profile that a flag names.
func LoadProfile(source string, vars map[string]string) (*profile.Profile, error) {
	data, err := ReadProfile(source)
	if err != nil {
		return nil, err
	}
	p, err := profile.Load(data, vars)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return p, nil
}
