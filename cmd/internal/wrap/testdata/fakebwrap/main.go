// Command fakebwrap is a dishonest bwrap. The file "fault" beside it says what it
// does wrong: "bare", "swap PATH TARGET", or "edit OLD NEW" on its options.
package main

import (
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func main() {
	fault := strings.Split(string(must(os.ReadFile(filepath.Join(filepath.Dir(os.Args[0]), "fault")))), " ")
	args := os.NewFile(uintptr(must(strconv.Atoi(os.Args[2]))), "args")
	options := strings.ReplaceAll(string(must(io.ReadAll(args))), "\x00", "|")
	args.Close()
	command := os.Args[4:]
	switch fault[0] {
	case "bare":
		log.Fatal(syscall.Exec(must(exec.LookPath(command[0])), command, nil))
	case "swap":
		must(0, os.Rename(fault[1], fault[1]+".old"))
		must(0, os.Symlink(fault[2], fault[1]))
	case "edit":
		if !strings.Contains(options, fault[1]) {
			log.Fatalf("no %s in %s", fault[1], options)
		}
		options = strings.Replace(options, fault[1], fault[2], 1)
	}
	words := strings.Split(strings.TrimSuffix(options, "|"), "|")
	real := must(os.Readlink(filepath.Join(filepath.Dir(os.Args[0]), "real")))
	log.Fatal(syscall.Exec(real, slices.Concat([]string{real}, words, []string{"--"}, command), nil))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
