// Command release builds the files of a release from the checkout that it is run
// in. docs/installing.md lists them, and says what makes them reproducible.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

const sumsFile = "SHA256SUMS"

// A release holds what all targets share.
type release struct {
	source
	maintainer string
	// work is a scratch directory.
	work string
	// share holds the manual pages and completions, and docs the documentation.
	share, docs tree
}

func main() {
	out := flag.String("o", "dist", "write the release to `DIR`, in place of an earlier one")
	names := flag.String("targets", allTargets, "build for these `SYSTEMS`")
	// dpkg warns ever after about a package without the field.
	maintainer := flag.String("maintainer", "not set", "the Debian packages' maintainer, as `\"NAME <EMAIL>\"`")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*out, *names, *maintainer); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(out, names, maintainer string) error {
	targets, err := parseTargets(names)
	if err != nil {
		return err
	}
	if strings.TrimSpace(maintainer) == "" || strings.ContainsFunc(maintainer, unicode.IsControl) {
		return fmt.Errorf("the maintainer %q is not one line of text", maintainer)
	}
	earlier, err := earlierRelease(out)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath("dpkg-deb"); err != nil || runtime.GOOS != "linux" {
		return errors.New("a release is built on Linux, with dpkg-deb: install the package dpkg")
	}
	r := &release{maintainer: maintainer}
	if r.work, err = os.MkdirTemp("", "receipt-release-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.work) }()
	files, err := r.build(targets)
	if err != nil {
		return err
	}
	return publish(out, earlier, files)
}

// build returns the contents of the release's files by name.
func (r *release) build(targets []target) (files map[string][]byte, err error) {
	if r.source, err = readSource("."); err != nil {
		return nil, err
	}
	if r.dirty {
		fmt.Fprintln(os.Stderr, "release: warning: the checkout has uncommitted changes, so nobody can reproduce this build")
	}
	if r.share, err = r.manual(); err != nil {
		return nil, err
	}
	if r.docs, err = r.documentation(); err != nil {
		return nil, err
	}
	files = map[string][]byte{}
	for _, t := range targets {
		fmt.Fprintf(os.Stderr, "release: building %s for %s/%s\n", r.version, t.os, t.arch)
		if err := r.pack(t, files); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// pack adds t's archive to files, and for Linux its Debian package.
func (r *release) pack(t target, files map[string][]byte) error {
	programs, err := r.compile(t)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("receipt_%s_%s_%s", strings.TrimPrefix(r.version, "v"), t.os, t.arch)
	contents := slices.Concat(programs, r.docs)
	if t.os == "windows" {
		files[name+".zip"], err = contents.under(name).zip(r.time)
		return err
	}
	contents = slices.Concat(contents, r.share.under("share"))
	if files[name+".tar.gz"], err = contents.under(name).tarGz(r.time); err != nil || t.os != "linux" {
		return err
	}
	files[fmt.Sprintf("receipt_%s_%s.deb", debianVersion(r.version), t.arch)], err = r.deb(t.arch, programs)
	return err
}

// earlierRelease returns the files in out, if a release put them all there.
func earlierRelease(out string) (names []string, err error) {
	entries, err := os.ReadDir(out)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	sums, _ := os.ReadFile(filepath.Join(out, sumsFile))
	for _, e := range entries {
		listed := strings.HasPrefix(e.Name(), "receipt_") && bytes.Contains(sums, []byte("  "+e.Name()+"\n"))
		if !listed && e.Name() != sumsFile {
			return nil, fmt.Errorf("%s holds %q, which is no part of a release: move it, or name another directory with -o", out, e.Name())
		}
		names = append(names, e.Name())
	}
	return names, nil
}

func publish(out string, earlier []string, files map[string][]byte) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	for _, name := range earlier {
		if err := os.Remove(filepath.Join(out, name)); err != nil {
			return err
		}
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(filepath.Join(out, name), files[name], 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	fmt.Printf("%s", sums)
	return os.WriteFile(filepath.Join(out, sumsFile), sums, 0o644)
}

// output runs a program in dir, with env added to the environment.
func output(dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
