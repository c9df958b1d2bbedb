//go:build !unix

package local

import (
	"errors"
	"fmt"
	"os"
)

func lock(f *os.File) error {
	_ = f.Close()
	return fmt.Errorf("the embedded log needs flock: %w", errors.ErrUnsupported)
}

func tryLock(f *os.File) error { return lock(f) }

func lockShared(f *os.File) error { return lock(f) }
