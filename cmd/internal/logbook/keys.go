package logbook

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox-receipt/receipt/internal/smallfile"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/transparency"
)

// maxKeyFileSize leaves room for a trusted root. Sigstore's own has a few KB.
const maxKeyFileSize = 1 << 20

// readKeys reads a PEM key or a Sigstore trusted root. A log with no URL is called name.
func readKeys(name, file string) (logs []transparency.RootLog, err error) {
	data, err := smallfile.Read(file, maxKeyFileSize)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the log's key: %w", err)
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		logs, err = transparency.ParseTrustedRoot(data)
	} else {
		logs = make([]transparency.RootLog, 1)
		logs[0].Log, err = transparency.ParseLog("", data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for i := range logs {
		logs[i].Log.Name = cmp.Or(logs[i].Log.Name, name)
	}
	return logs, nil
}

// Listed returns every log in files. One with no URL is called name(file). With no
// files, it returns the embedded log.
func Listed(files []string, name func(file string) string, stateFlag string) (logs []transparency.RootLog, err error) {
	if len(files) == 0 {
		_, log, err := Open(stateFlag)
		if err != nil {
			return nil, err
		}
		return []transparency.RootLog{{Log: log.Public()}}, nil
	}
	for _, file := range files {
		more, err := readKeys(name(file), file)
		if err != nil {
			return nil, err
		}
		logs = append(logs, more...)
	}
	return logs, nil
}

// Lasting returns the logs that may be trusted from now on with no period, as a
// profile trusts them. It warns of the others, and fails if that is all of them.
func Lasting(listed []transparency.RootLog, now time.Time, warn func(message string)) (logs []transparency.Log, err error) {
	for _, l := range listed {
		if l.ValidAt(now) && l.End.IsZero() {
			logs = append(logs, l.Log)
		} else {
			warn("leaving out " + describe(l) + ": a profile holds no period for a log")
		}
	}
	if len(logs) == 0 {
		return nil, fmt.Errorf("no log's key is valid from %s on: get a newer trusted root, or give a key in PEM to trust it at any time", now.UTC().Format(time.DateOnly))
	}
	return logs, nil
}

// ServerKey returns the log in file whose key the server at url should sign with now.
func ServerKey(file, url string, now time.Time) (transparency.Log, error) {
	listed, err := readKeys("rekor", file)
	if err != nil {
		return transparency.Log{}, err
	}
	elsewhere := func(l transparency.RootLog) bool { return strings.TrimRight(l.URL, "/") != strings.TrimRight(url, "/") }
	logs := slices.DeleteFunc(slices.Clone(listed), elsewhere)
	named := len(logs) > 0
	if !named {
		logs = slices.Clone(listed) // The server may be behind a proxy.
	}
	logs = slices.DeleteFunc(logs, func(l transparency.RootLog) bool { return !l.ValidAt(now) })
	if len(logs) == 1 || len(logs) > 1 && named {
		return slices.MaxFunc(logs, func(a, b transparency.RootLog) int { return a.Start.Compare(b.Start) }).Log, nil
	}
	var lines strings.Builder
	for _, l := range listed {
		lines.WriteString("\nit has " + describe(l))
	}
	return transparency.Log{}, fmt.Errorf("%s names no key that is valid now for the server: give one of its URLs, or a newer trusted root%s", file, lines.String())
}

func describe(l transparency.RootLog) string {
	s := fmt.Sprintf("the log %.200q, valid from %s", cmp.Or(l.URL, l.Log.Name), l.Start.UTC().Format(time.RFC3339))
	if !l.End.IsZero() {
		s += " to " + l.End.UTC().Format(time.RFC3339)
	}
	return s
}
