package locate

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	maxSettingsSize = 256 << 10
	// maxIncludeDepth bounds ssh's Include.
	maxIncludeDepth = 3
)

var errTooLarge = errors.New("too large")

// readSettings reads a regular file, and never waits for a FIFO put in its place.
func readSettings(name hostpath.Raw) (string, error) {
	if typeOf(name) != unix.S_IFREG {
		return "", fs.ErrNotExist
	}
	file, err := name.OpenFile(unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", fs.ErrNotExist
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSettingsSize+1))
	if len(data) > maxSettingsSize {
		err = errTooLarge
	}
	return string(data), err
}

// holdsSecret reports whether a file of settings spells out a secret. One that
// cannot be read might: a command may have changed its mode, and can change it back.
func holdsSecret(name hostpath.Raw) bool {
	content, err := readSettings(name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	if setsSecretHeader(strings.ToLower(content)) {
		return true
	}
	for line := range strings.Lines(content) {
		if lower := strings.ToLower(line); hasLogin(lower) || setsSecret(lower) || setsSecretByWord(lower) || setsSecretVariable(line) || secret.Sure(line) {
			return true
		}
	}
	return false
}

// setsSecretVariable finds NAME=VALUE for a variable that a preset would not pass on.
func setsSecretVariable(line string) bool {
	name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
	name = strings.TrimSpace(name)
	return name == strings.ToUpper(name) && !strings.ContainsAny(name, " #") && isLiteral(value) && secret.Name(name)
}

// setsSecretHeader finds Maven's <name>Private-Token</name> <value>VALUE</value>, in lower case.
func setsSecretHeader(content string) bool {
	for _, property := range strings.Split(content, "<name>")[1:] {
		name, rest, _ := strings.Cut(property, "</name>")
		if value, ok := strings.CutPrefix(strings.TrimSpace(rest), "<value>"); ok && setsSecret(name+"="+value) {
			return true
		}
	}
	return false
}

// hasLogin finds a URL with a password, with a token for its user, or with conda's /t/TOKEN/.
func hasLogin(line string) bool {
	const shortestToken = 20
	for _, rest := range strings.Split(line, "://")[1:] {
		authority, below, _ := strings.Cut(rest, "/")
		if parts := strings.Split(below, "/"); len(parts) > 2 && parts[0] == "t" && len(parts[1]) >= shortestToken && isLiteral(parts[1]) {
			return true
		}
		login, _, found := strings.Cut(authority, "@")
		user, password, _ := strings.Cut(login, ":")
		if found && !strings.Contains(login, " ") && (isLiteral(password) || len(user) >= shortestToken && isLiteral(user)) {
			return true
		}
	}
	return false
}

// secretEndings end the name of a setting that holds a secret, in the files of
// npm, Yarn, Maven, Gradle, NuGet, Cargo, AWS and direnv.
var secretEndings = []string{
	"token", "password", "passwd", "passphrase", "secret", "_auth", "authident", "apikey", "api-key", "_key", ".key", "_pass",
	"authorization",
}

// setsSecret finds NAME=VALUE, NAME: VALUE and <NAME>VALUE, in lower case.
func setsSecret(line string) bool {
	for _, ending := range secretEndings {
		for _, rest := range strings.Split(line, ending)[1:] {
			rest = strings.TrimLeft(rest, `"' `+"\t")
			rest = strings.TrimPrefix(rest, "value") // NuGet: key="Password" value="..."
			if rest != "" && strings.ContainsRune("=:>,", rune(rest[0])) && isLiteral(rest[1:]) {
				return true
			}
		}
	}
	return false
}

// setsSecretByWord finds the settings that a blank parts from their value, in lower case.
func setsSecretByWord(line string) bool {
	name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
	// dbt has a short name, and Yarn 1 no sign between name and value.
	if name == "pass:" || strings.HasSuffix(strings.Trim(name, `"`), "_authtoken") || strings.HasSuffix(strings.Trim(name, `"`), "_auth") {
		return isLiteral(strings.TrimLeft(value, "= "))
	}
	// Bundler names the setting after the host, unless it is one of its own groups.
	if group, _, dotted := strings.Cut(name, "__"); dotted && strings.HasPrefix(group, "bundle_") {
		return !strings.Contains(name, "mirror") && !slices.Contains([]string{"bundle_build", "bundle_gem", "bundle_local"}, group) && isLiteral(value)
	}
	// curl takes user:password.
	return (name == "user" || name == "--user" || name == "-u") && strings.Contains(value, ":") && isLiteral(value)
}

// isLiteral is false for an empty value, a switch, and one that names a variable.
func isLiteral(value string) bool {
	value = strings.Trim(value, `"' `+"\t\r\n")
	return value != "" && !strings.ContainsRune("$%", rune(value[0])) && !strings.HasPrefix(value, "{{") &&
		(value[0] != '<' || strings.HasPrefix(value, `<<"`) || strings.HasPrefix(value, "<![cdata[")) &&
		!slices.Contains([]string{"true", "false", "null"}, value)
}

// namedBySSH adds the keys and sockets that an ssh_config names.
func (f *finder) namedBySSH(home, config hostpath.Raw, depth int) {
	content, _ := readSettings(config)
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line, " \t=")
		if end < 0 {
			continue
		}
		keyword := strings.ToLower(line[:end])
		if !slices.Contains([]string{"identityfile", "identityagent", "controlpath", "include"}, keyword) {
			continue
		}
		for _, word := range words(strings.TrimLeft(line[end:], " \t=")) {
			for _, name := range f.expandSSH(home, word, keyword == "include") {
				switch {
				case keyword == "include" && depth < maxIncludeDepth:
					if !name.Within(home.Join(".ssh")) {
						f.add(name, startup, "")
					}
					f.namedBySSH(home, name, depth+1)
				case keyword == "include":
					f.stoppedShort(home.Join(".ssh"))
				case keyword != "identityfile":
					f.addOutsideSSH(home, name, socket)
				default:
					// Given a public key, ssh finds the private one beside it.
					f.addOutsideSSH(home, hostpath.Raw(strings.TrimSuffix(string(name), ".pub")), storeFile)
				}
			}
		}
	}
}

func (f *finder) addOutsideSSH(home, name hostpath.Raw, r role) {
	if name.Dir() != home.Join(".ssh") {
		f.add(name, r, "")
	}
}

// expandSSH returns the files that a word of ssh_config can mean. A token that
// depends on the connection stands for any text.
func (f *finder) expandSSH(home hostpath.Raw, word string, included bool) []hostpath.Raw {
	word = strings.NewReplacer("%d", string(home), "${HOME}", string(home)).Replace(word)
	if rest, ok := strings.CutPrefix(word, "~/"); ok {
		word = string(home.Child(rest))
	}
	var dir hostpath.Raw
	if included {
		dir = home.Join(".ssh")
	}
	if name := f.absolute(dir, word); !strings.ContainsAny(string(name), "%*?") {
		return []hostpath.Raw{name}
	}
	for _, token := range "CLhijklnpru" {
		word = strings.ReplaceAll(word, "%"+string(token), "*")
	}
	names, err := f.absolute(dir, word).Glob()
	if err != nil {
		names = append(names, hostpath.SilentPoint(err))
	}
	return names
}

// words splits at blanks outside double quotes, up to a comment.
func words(s string) (list []string) {
	quoted := false
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ' ' || r == '\t')
	}) {
		if word[0] == '#' {
			break
		}
		list = append(list, strings.Trim(word, `"`))
	}
	return list
}

// namedByKube adds the keys and tokens that a kubeconfig keeps in other files.
func (f *finder) namedByKube(config hostpath.Raw, variable string) {
	content, _ := readSettings(config)
	for line := range strings.Lines(content) {
		if key, name, _ := strings.Cut(strings.TrimSpace(line), ": "); key == "client-key" || key == "tokenFile" {
			f.add(f.absolute(config.Dir(), strings.Trim(name, `"' `)), storeFile, variable)
		}
	}
}
