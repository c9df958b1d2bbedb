package durable

import (
	"os"
	"testing"
)

func TestAbandonRemovesADraftThatHasAName(t *testing.T) {
	path := t.TempDir()
	dir, err := os.OpenRoot(path)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	d := &draft{dir: dir}
	if err := d.takeTempName(func(temp string) error { return dir.WriteFile(temp, nil, 0o600) }); err != nil {
		t.Fatal(err)
	}
	Abandon()
	defer naming.Unlock()
	if left, err := os.ReadDir(path); err != nil || len(left) > 0 {
		t.Errorf("left %v: %v", left, err)
	}
}
