package secret

import (
	"slices"
	"strings"
)

// InSettings reports whether a package manager's or a client's settings spell out a
// secret. Such a file has few names, so one that ends like a secret's is sign enough.
func InSettings(content string) bool {
	if setsElement(strings.ToLower(content)) || callsCredentials(content) {
		return true
	}
	for line := range strings.Lines(strings.ReplaceAll(content, ":-}", "}")) { // An empty default gives no value.
		if lower := strings.ToLower(line); hasURLToken(lower) || setsSecret(lower) || setsSecretByWord(lower) || SetsVariable(line) || Sure(line) {
			return true
		}
	}
	return false
}

// HoldsLogin reports whether the settings of an unknown tool hold a secret. Nothing is known
// of its names, so it takes a private key, an issuer's mark, or a generated value under a credential's name.
func HoldsLogin(content string) bool {
	for key, rest := range settings(content) {
		key.assigned = true
		if (key.isCredential() || key.name == "pass" || strings.HasSuffix(key.name, "_pass")) && (isGenerated(rest) || wrapsGenerated(rest)) {
			return true
		}
	}
	for element := range strings.SplitSeq(content, "<") {
		if tag, text, found := strings.Cut(element, ">"); found && consistsOf(tag, "_-.") && (key{name: tag, assigned: true}).isCredential() && isGenerated(text) {
			return true
		}
	}
	return HoldsToken(content) || HoldsPrivateKey(content) || hasGeneratedLogin(content)
}

// InProse reports whether a text for people holds a secret. It may well have examples, so that takes
// a generated token with its issuer's mark, or a generated password in a URL.
func InProse(content string) bool {
	for word := range words(content, "_-.") {
		if word = strings.TrimRight(word, "."); len(word) >= shortestMarked && isToken(word) && looksRandom(word) && !isMadeUp(word) {
			return true
		}
	}
	return hasGeneratedLogin(content)
}

// isMadeUp knows how people fill in the token of an example.
func isMadeUp(token string) bool {
	return containsAny(strings.ToLower(token), "example", "xxxxx", "123456", "abcdef", "your")
}

func hasGeneratedLogin(content string) bool {
	return slices.ContainsFunc(urlUsers(content), func(login string) bool {
		_, password, _ := strings.Cut(login, ":")
		return isGenerated(password)
	})
}

// wrapsGenerated knows a session that is kept as JSON within a string.
func wrapsGenerated(s string) bool {
	object, _, _ := strings.Cut(s[:min(len(s), valueStart)], "}")
	return strings.HasPrefix(object, `{\"`) && looksRandom(object)
}

func isGenerated(s string) bool {
	return isLiteral(s) && looksRandom(firstWord(s[:min(len(s), valueStart)]))
}

// HoldsPrivateKey reports whether content has the first line of one, also within a string of JSON's.
func HoldsPrivateKey(content string) bool {
	return containsAny(content, "PRIVATE KEY-----\n", "PRIVATE KEY-----\r", `PRIVATE KEY-----\n`, `PRIVATE KEY-----\r`, "PRIVATE KEY BLOCK-----\n")
}

// JoinsLogin reports whether value is USER:PASSWORD, with the password that env holds for
// the same name and _PSW. Jenkins sets both for each login.
func JoinsLogin(name, value string, env []string) bool {
	_, password, _ := strings.Cut(value, ":")
	return password != "" && slices.Contains(env, name+"_PSW="+password)
}

// callsCredentials finds sbt's Credentials(REALM, HOST, USER, "PASSWORD"), over any number of lines.
func callsCredentials(content string) bool {
	for _, rest := range strings.Split(content, "Credentials(")[1:] {
		if args := strings.SplitN(strings.TrimSpace(rest), ",", 4); len(args) == 4 && strings.HasPrefix(args[0], `"`) &&
			strings.HasPrefix(strings.TrimSpace(args[3]), `"`) && isGiven(args[3]) {
			return true
		}
	}
	return false
}

// InCommands reports whether a script, or settings that hold commands and their
// variables, bear a sure sign of a secret. Arguments may be given as a list.
func InCommands(content string) bool {
	for line := range strings.Lines(content) {
		name, value, _ := strings.Cut(line, `": `)
		if SetsVariable(line) || setsQuotedName(line) || setsInYAML(line) || SetsVariable(strings.TrimLeft(name, "\" \t")+"="+value) {
			return true
		}
	}
	return hasSureSign(content)
}

// setsInYAML finds NAME: VALUE.
func setsInYAML(line string) bool {
	name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
	return consistsOf(name, "_") && givesSecret(name, value)
}

// setsQuotedName finds "NAME": "VALUE" and XML's name="NAME" value="VALUE", anywhere in a line.
func setsQuotedName(line string) bool {
	parts := strings.Split(line, `"`)
	for i := 1; i+2 < len(parts); i++ {
		if between := strings.TrimSpace(parts[i+1]); (between == ":" || between == "value=") && consistsOf(parts[i], "_") && givesSecret(parts[i], parts[i+2]) {
			return true
		}
	}
	return false
}

// secretSettings end the name of a setting that holds a secret, in the files of
// npm, Yarn, Maven, Gradle, NuGet, Cargo, AWS and direnv.
var secretSettings = []string{
	"token", "password", "passwd", "passphrase", "secret", "_auth", "authident", "apikey", "api-key", "_key", ".key", "_pass",
	"authorization",
}

// setsElement finds <NAME>VALUE and Maven's <name>NAME</name><value>VALUE, over any number of lines.
func setsElement(content string) bool {
	var property string
	for _, element := range strings.Split(strings.ReplaceAll(content, "<![cdata[", ""), "<")[1:] {
		tag, text, _ := strings.Cut(element, ">")
		switch tag {
		case "name":
			property = strings.TrimSpace(text)
		case "value":
			tag = property
		}
		if !strings.ContainsAny(tag, "/ ") && endsInAny(tag, secretSettings...) && isGiven(text) {
			return true
		}
	}
	return false
}

// hasURLToken finds a URL with a token for its user, or with conda's /t/TOKEN/.
func hasURLToken(line string) bool {
	const shortestToken = 20
	isToken := func(s string) bool { return len(s) >= shortestToken && isGiven(s) }
	for _, rest := range strings.Split(line, "://")[1:] {
		if parts := strings.Split(rest, "/"); len(parts) > 3 && parts[1] == "t" && isToken(parts[2]) {
			return true
		}
	}
	return slices.ContainsFunc(urlUsers(line), func(login string) bool {
		user, _, _ := strings.Cut(login, ":")
		return isToken(user)
	})
}

// setsSecret finds NAME=VALUE and NAME: VALUE, in lower case.
func setsSecret(line string) bool {
	for _, ending := range secretSettings {
		for _, rest := range strings.Split(line, ending)[1:] {
			rest = strings.TrimLeft(rest, `"' `+"\t")
			rest = strings.TrimPrefix(rest, "value") // NuGet: key="Password" value="..."
			if rest != "" && strings.ContainsRune("=:,", rune(rest[0])) && isGiven(rest[1:]) {
				return true
			}
		}
	}
	return false
}

// setsSecretByWord finds the settings that a blank parts from their value, in lower case.
func setsSecretByWord(line string) bool {
	name, value, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(line, "\t", " ")), " ")
	// dbt has a short name. Yarn 1, Gradle and Java's properties need no sign before the value.
	if name == "pass:" || endsInAny(strings.Trim(name, `"`), secretSettings...) && !strings.HasPrefix(name, "#") {
		return isGiven(strings.TrimLeft(value, "=: "))
	}
	// Bundler names the setting after the host, unless it is one of its own groups.
	if group, _, dotted := strings.Cut(name, "__"); dotted && strings.HasPrefix(group, "bundle_") {
		return !strings.Contains(name, "mirror") && !slices.Contains([]string{"bundle_build", "bundle_gem", "bundle_local"}, group) && isGiven(value)
	}
	// curl takes user:password.
	return (name == "user" || name == "--user" || name == "-u") && strings.Contains(value, ":") && isGiven(value)
}
