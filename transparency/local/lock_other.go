//go:build !unix

package local

import (
	"errors"
	"fmt"
	"os"
	"time"
)

func lock(f *os.File, _ bool, _ time.Duration) error {
	_ = f.Close()
	return fmt.Errorf("the embedded log needs flock: %w", errors.ErrUnsupported)
}
