// Package smallfile reads files whose size has a bound.
package smallfile

import (
	"fmt"
	"io"
	"os"
)

// Read is [os.ReadFile], but refuses more than limit bytes.
func Read(name string, limit int) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the %d KiB allowed", name, limit>>10)
	}
	return data, err
}
