// Package outfile decides what -o may replace. It keeps a slip of the hand, as
// `-o *.json` or -o typed for --key, from destroying what cannot be made again.
package outfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/internal/smallfile"
	"github.com/sandbox-receipt/receipt/receipt"
)

// CheckReceipt refuses a file for the copy of a receipt, which may replace another.
func CheckReceipt(output string, read []string) error {
	return cmp.Or(checkNotRead(output, read), checkNotKey(output))
}

// CheckProfile refuses a file for a profile.
func CheckProfile(output string) error { return cmp.Or(checkNotKey(output), checkNotReceipt(output)) }

// Check refuses a file for a report, an archive or a checkpoint. read names
// the inputs of the command.
func Check(output, stateFlag string, read []string) error {
	if output == "" || output == "-" {
		return nil
	}
	if info, err := os.Lstat(output); err == nil && !info.Mode().IsRegular() {
		return badOutput(output, "not a regular file")
	}
	if err := cmp.Or(checkNotRead(output, read), checkNotKey(output), checkNotReceipt(output)); err != nil {
		return err
	}
	if state, err := config.StateDir(stateFlag); err == nil && liesIn(output, state) {
		return badOutput(output, "in the state directory")
	}
	return nil
}

func badOutput(output, is string) error {
	return fmt.Errorf("%s is %s: give -o another name", output, is)
}

func checkNotRead(output string, read []string) error {
	target, _ := os.Stat(output)
	for _, name := range read {
		if info, err := os.Stat(name); err == nil && os.SameFile(info, target) && info.Mode().IsRegular() {
			return badOutput(output, "being read")
		}
	}
	return nil
}

func checkNotKey(output string) error {
	if _, err := receipt.ParseSeed(contentOf(output, receipt.MaxKeySize)); err == nil {
		return badOutput(output, "a private key")
	}
	return nil
}

func checkNotReceipt(output string) error {
	if _, err := receipt.Parse(contentOf(output, receipt.MaxSize)); err == nil {
		return badOutput(output, "a receipt")
	}
	return nil
}

// contentOf returns nil for all but a regular file within limit. It waits on no pipe.
func contentOf(name string, limit int) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > int64(limit) {
		return nil
	}
	data, _ := smallfile.Read(name, limit)
	return data
}

// liesIn reports whether the file name is beneath dir, however either is spelled.
func liesIn(name, dir string) bool {
	want, err := os.Stat(dir)
	if err != nil {
		return false
	}
	var below os.FileInfo
	for at, _ := filepath.Split(name); ; at += "../" {
		info, err := os.Stat(at + ".")
		if err != nil || os.SameFile(info, below) {
			return false
		}
		if below = info; os.SameFile(info, want) {
			return true
		}
	}
}
