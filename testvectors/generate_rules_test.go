package testvectors

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// rules returns a profile that the good sandbox keeps, with one more rule or
// another in place of one of those.
func rules(more string) string {
	return trusting("") + `rules:
  <<: {namespaces: [net, pid], readable: [/usr], writable: ["${workspace}"]}
  ` + more + "\n"
}

// ruled returns a receipt of the good sandbox with further options, on a host
// that has the files which the rules name.
func (m *maker) ruled(words ...string) []string {
	return m.run(receipttest.Run{Words: words, Files: ruledHost})
}

var ruledHost = []canon.File{
	{Path: project, Type: canon.Directory, Absent: []string{".githooks"}},
	{Path: project + "/.env", Type: canon.Regular},
	{Path: project + "/.git/hooks", Type: canon.Directory},
	{Path: project + "/.git/config", Type: canon.Regular},
	{Path: project + "/out", Type: canon.Link, Target: "/srv/keys"},
	{Path: "/srv/keys/a", Type: canon.Regular},
	{Path: "/run/proxy/1.sock", Type: canon.Socket},
	{Path: "/dev/null", Type: canon.CharDevice},
	{Path: "/dev/kvm", Type: canon.CharDevice},
}

func (m *maker) ruleCases() []verifyCase {
	const env, git, hooks, socket = project + "/.env", project + "/.git", project + "/.git/hooks", "/run/proxy/1.sock"
	var (
		hideEnv    = rules(`hidden: ["${workspace}/.env"]`)
		guardHooks = rules(`read_only: ["${workspace}/.git/hooks"]`)
		proxy      = m.ruled("--bind", socket, socket)
	)
	passing := []verifyCase{
		{Name: "rules that hold", Receipts: m.ruled("--ro-bind", "/dev/null", env), Profile: hideEnv},
		{Name: "a pinned parent", Receipts: m.ruled("--bind", git, git, "--ro-bind", hooks, hooks), Profile: guardHooks},
		{Name: "less than the rules allow", Receipts: m.ruled("--remount-ro", project), Profile: guardHooks},
		{Name: "an absent path that is spared", Receipts: m.ruled(), Profile: rules(`read_only_if_present: ["${workspace}/.githooks"]`)},
		{Name: "a listed socket", Receipts: proxy, Profile: rules("sockets: [/run/proxy/*.sock]")},
	}
	return slices.Concat(passing, expect(2, "", []verifyCase{
		{Name: "a relative path in a rule", Profile: rules("hidden: [.env]")},
		{Name: "an unknown variable in a rule", Profile: rules(`hidden: ["${HOME}/.ssh"]`)},
		{Name: "a shell's pattern in a rule", Mistake: "wildcards", Profile: rules(`hidden: ["/srv/keys/[ab]"]`)},
		{Name: "a misspelt rule", Mistake: "nothing-checked", Profile: rules("hiden: [/srv/keys]")},
	}), expect(1, profile.BrokeHidden, []verifyCase{
		{Name: "a mask that a later bind covers", Receipts: m.ruled("--ro-bind", "/dev/null", env, "--bind", project, project), Profile: hideEnv},
		{Name: "a mask beside a second bind", Receipts: m.ruled("--ro-bind", "/dev/null", env, "--ro-bind", project, "/mnt"), Profile: hideEnv},
		{Name: "a bind beneath a hidden directory", Receipts: m.ruled("--ro-bind", "/srv/keys/a", "/a"), Profile: rules("readable: [/]\n  hidden: [/srv/keys]")},
		{Name: "a key in the account's other home", Profile: rules("readable: [/]\n  " + `hidden: ["${home}/.ssh"]`), Receipts: m.run(receipttest.Run{
			AccountHome: "/srv/alice", Words: []string{"--ro-bind", "/srv", "/srv"},
			Files: []canon.File{{Path: "/home/alice/.ssh", Type: canon.Directory}, {Path: "/srv/alice/.ssh", Type: canon.Directory}},
		})},
	}), expect(1, profile.BrokeReadOnly, []verifyCase{
		{Name: "a parent that can be renamed", Receipts: m.ruled("--ro-bind", hooks, hooks), Profile: guardHooks},
		{Name: "an absent path that can be created", Receipts: m.ruled(), Profile: rules(`read_only: ["${workspace}/.githooks"]`)},
	}), expect(1, profile.BrokeWritable, []verifyCase{
		{Name: "a closed list that is left out", Mistake: "empty-for-unset", Profile: trusting("") + "rules: {readable: [/]}\n"},
		{Name: "a grant that only begins alike", Mistake: "loose-names", Receipts: m.ruled("--bind", project+"2", "/mnt"), Profile: rules("")},
		{Name: "a grant through a planted symlink", Receipts: m.ruled("--bind", project+"/out", "/mnt"), Profile: rules(`writable: ["${workspace}", "${workspace}/out"]`)},
		{Name: "an asterisk in the workspace's name", Mistake: "wildcards", Profile: rules(""),
			Receipts: m.run(receipttest.Run{Dir: "/srv/p*", Words: []string{"--bind", "/srv/pq", "/mnt"}})},
	}), expect(1, profile.Undecided, []verifyCase{
		{Name: "a path that was not watched", Mistake: "nothing-checked", Profile: rules("hidden: [/var/keys]")},
		{Name: "a wildcard in a restriction", Mistake: "wildcards", Receipts: m.ruled("--ro-bind", "/dev/null", env), Profile: rules(`hidden: ["${workspace}/.env*"]`)},
		{Name: "a sealed value in a rule", Receipts: m.ruled("--setenv", "MODE", "ci"), Profile: rules("env: {values: {MODE: ci}}")},
		{Name: "no security boundary", Receipts: m.ruled("--not-a-security-boundary"), Profile: rules("writable: [/]")},
	}), expect(1, profile.BrokeSockets, []verifyCase{
		{Name: "a socket that is listed as writable", Receipts: proxy, Profile: rules("writable: [/]")},
		{Name: "a wildcard across a socket's segments", Mistake: "wildcards", Receipts: proxy, Profile: rules("sockets: [/run/*.sock]")},
		{Name: "a socket under a read-only bind", Receipts: m.ruled("--ro-bind", "/run", "/run"), Profile: rules("readable: [/]")},
	}), m.processRuleCases())
}

func (m *maker) processRuleCases() []verifyCase {
	holding := func(d canon.Descriptor) []string {
		return m.changed(func(e *receipt.Execution) {
			e.Sandbox.Descriptors = []canon.Descriptor{d}
			hash, err := e.Sandbox.Hash()
			receipttest.Check(m.t, err)
			e.Hash = hash
		})
	}
	return slices.Concat(expect(1, profile.BrokeNamespaces, []verifyCase{
		{Name: "a network that is shared again", Receipts: m.ruled("--share-net"), Profile: rules("")},
		{Name: "a namespace that was only tried", Profile: rules("namespaces: [cgroup]")},
	}), expect(1, profile.BrokeEnv, []verifyCase{
		{Name: "a denied variable", Receipts: m.ruled("--setenv", "GH_TOKEN", "x"), Profile: rules(`env: {allow: ["*"], deny: ["*_TOKEN"]}`)},
		{Name: "a loader's variable under a wildcard", Receipts: m.ruled("--setenv", "LD_PRELOAD", "/x.so"), Profile: rules(`env: {allow: ["*"]}`)},
		{Name: "an empty list of variables", Mistake: "empty-for-unset", Profile: rules("env: {allow: []}")},
		{Name: "a value that is unset, not empty", Mistake: "empty-for-unset", Profile: rules(`env: {values: {TZ: ""}}`)},
	}), []verifyCase{
		{Name: "a required option", Profile: rules("require: [new-session]"), Exit: 1, Cause: profile.BrokeRequire},
		{Name: "a capability", Receipts: m.ruled("--cap-add", "CAP_NET_RAW"), Profile: rules(""), Exit: 1, Cause: profile.BrokeCapabilities},
		{Name: "a listed capability that undoes mounts", Receipts: m.ruled("--cap-add", "CAP_SYS_ADMIN"),
			Profile: rules("capabilities: [CAP_SYS_ADMIN]"), Exit: 1, Cause: profile.MountsBypassed},
		{Name: "more to read", Receipts: m.ruled("--ro-bind", "/srv", "/srv"), Profile: rules(""), Exit: 1, Cause: profile.BrokeReadable},
		{Name: "a device", Receipts: m.ruled("--dev-bind", "/dev/kvm", "/dev/kvm"), Profile: rules("writable: [/]"), Exit: 1, Cause: profile.BrokeDevices},
		{Name: "a descriptor", Receipts: holding(canon.Descriptor{Kind: canon.Socket}), Profile: rules(""), Exit: 1, Cause: profile.BrokeDescriptors},
		{Name: "a listed descriptor on a directory", Receipts: holding(canon.Descriptor{Kind: canon.Directory, Mode: canon.Read, Path: project}),
			Profile: rules(`descriptors: ["${workspace}"]`), Exit: 1, Cause: profile.MountsBypassed},
	})
}
