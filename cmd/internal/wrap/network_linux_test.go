package wrap_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

// origin starts a server on the host's loopback, and returns it with the flags that allow it.
func (w *world) origin() (host string, flags []string) {
	sandboxtest.Program(w, "curl")
	s := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "served") }))
	w.Cleanup(s.Close)
	host = fmt.Sprint("localhost:", s.Listener.Addr().(*net.TCPAddr).Port)
	return host, []string{"--allow-host", host, "--allow-address", "127.0.0.1"}
}

func (w *world) wantContacts(want string) {
	w.Helper()
	var got []string
	for _, c := range w.last().Contacts {
		got = append(got, fmt.Sprint(c.Host, " ", c.Decision, " ", c.Connections))
	}
	if strings.Join(got, ", ") != want {
		w.Errorf("contacts: got %q, want %q", got, want)
	}
}

func TestAllowedHostIsTheOnlyWayOut(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		host, flags := w.origin()
		other, _ := w.origin()
		script := strings.NewReplacer("HOST", host, "OTHER", other).Replace(`curl -s HOST; curl -s --noproxy '' HOST; curl -sp --noproxy '' HOST
			curl -s OTHER; echo $?; for i in 1 2; do curl -s https://hunter2.example.test; echo $?; done`)
		for name, l := range map[string]launcher{"traced": w.run(flags...), "untraced": w.untraceable(flags...)} {
			got := w.finish(w.sh(l, sound+"--unshare-user --disable-userns", script))
			want := ending{"served\nserved\nserved\n7\n56\n56\n",
				"receipt: denied hunter2.example.test:443: it is not an allowed host\n  to allow it, add --allow-host hunter2.example.test\n", 0}
			if got != want {
				w.Errorf("%s: got %+v", name, got)
			}
			w.wantContacts("*.example.test denied 2, localhost allowed 3")
			if e := w.last(); strings.Contains(fmt.Sprint(e), "hunter2") || e.Observation.Exec != nil && e.Observation.Exec.EnvDiffers != 0 {
				w.Errorf("%s: got %+v", name, e)
			}
			w.ok(w.verifyLast())
		}
		w.expect(w.sh(w.run("--allow-host", host, "--reveal-hosts"), sound, "curl -s a.example.test; ! curl -s "+host), 0, "add --allow-address 127.0.0.1/32")
		w.wantContacts("a.example.test denied 1, localhost denied 1")
	})
}

func TestOwnServersStillWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, flags := w.origin()
	w.write("project/answer", "HTTP/1.0 200 OK\r\n\r\nown\n")
	cmd := w.sh(w.run(flags...), sound, sandboxtest.Program(w, "socat")+` TCP-LISTEN:3000,fork SYSTEM:'sed -n /^.$/q; cat answer' &
		for name in localhost 127.0.0.1 0.0.0.0; do curl -s --retry 8 --retry-connrefused $name:3000; done`)
	cmd.Env = append(cmd.Env, "NO_PROXY=", "ALL_PROXY=socks5://me:hunter2@proxy.example.test")
	if got := w.ok(cmd); got != "own\nown\nown\n" {
		t.Errorf("got %q", got)
	}
	w.wantContacts("")
	if names := w.last().Sandbox.EnvNames(); !slices.Equal(names, []string{"HOME", "PATH"}) {
		t.Errorf("the hash covers %q", names)
	}
}

func TestEveryCommandSeesTheSameEgress(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		host, flags := w.origin()
		with := func(command string, rest ...string) []string {
			return slices.Concat([]string{command, "--preset", "agent"}, flags, rest)
		}
		w.expect(w.receipt(with("run", "--", "curl", "-s", host)...), 0, "served")
		hash := string(w.last().Hash)
		w.expect(w.receipt(with("hash")...), 0, hash)
		w.ok(w.receipt(with("explain", w.project)...))
		if out := w.ok(w.receipt(with("lint")...)); strings.Contains(out, "network-shared") {
			w.Errorf("lint says %s", out)
		}
		probed := w.project + "/../probe.json"
		w.ok(w.receipt(with("probe", "-o", probed)...))
		w.expect(w.receipt("show", probed), 0, hash[:19])

		w.configure("allow_hosts: [" + host + "]\nallow_addresses: [127.0.0.1]\n")
		w.expect(w.receipt("run", "--preset", "agent", "--", "curl", "-s", host), 0, "served")
		w.wantContacts("localhost allowed 1")
		w.expect(w.receipt("run", "--preset", "agent", "--no-network", "--", "curl", "-s", host), 7, "")
	})
}

func TestDropInTellsOfDenialsOnlyAfterAFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host, _ := w.origin()
	w.configure("allow_hosts:\n  - http://" + host + "/\n  - '*.example.com'\nallow_addresses: 127.0.0.0/8\n")
	const denied = "curl -s https://example.test; "
	if got := w.finish(w.sh(launcher{w.dropIn}, sound, denied+"curl -s "+host)); got != (ending{Stdout: "served\n"}) {
		t.Errorf("got %+v", got)
	}
	w.wantContacts("*.example.test denied 1, localhost allowed 1")
	w.expect(w.sh(launcher{w.dropIn}, sound, denied+"exit 3"), 3, `add "example.test" to allow_hosts in `+w.state+"/config.yaml")
}

func TestBadNetworkInputRunsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	refused := func(l launcher, options, says string) {
		t.Helper()
		if e := w.expect(w.sh(l, options, "echo ran"), 125, says); e.Stdout != "" || strings.Contains(e.Stderr, "hunter2") || w.count() != 0 {
			t.Errorf("got %+v", e)
		}
	}
	refused(w.run("--allow-host", "example.com"), sound+"--share-net", "add --unshare-net")
	refused(w.run("--allow-address", "10.0.0.0/8"), sound, "add --allow-host")
	refused(w.run("--allow-host", "a.example,b.example"), sound, "give each host by itself")
	refused(w.run("--allow-host", "example.com", "--upstream-proxy", "https://me:hunter2@example.test"), sound, "http://")
	w.expect(w.receipt("run", "--preset", "agent", "--no-network", "--allow-host", "example.com", "--", "true"), 125, "contradict")
	for yaml, says := range map[string]string{
		"allow_hosts: [https://me:hunter2@example.com]": "line 1: allow_hosts: a host takes no user name",
		"allow_hosts:\n  - *.example.com":               "quotes",
		"allow_addresses: [10.1.2.3/8]":                 "10.0.0.0/8",
	} {
		w.configure(yaml)
		refused(launcher{w.dropIn}, sound, says)
	}
}

func TestNothingGetsOutOnceTheWrapperIsDead(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		host, flags := w.origin()
		// This sandbox outlives its wrapper.
		cmd := w.sh(w.run(flags...), attached, "curl -s "+host+"; read go; curl -s "+host+"; echo $?; curl -s --noproxy '' "+host+"; echo $?")
		in, release, err := os.Pipe()
		w.must(err)
		defer release.Close()
		out, written, err := os.Pipe()
		w.must(err)
		defer out.Close()
		cmd.Stdin, cmd.Stdout = in, written
		w.must(cmd.Start())
		in.Close()
		written.Close()
		lines := bufio.NewReader(out)
		before, _ := lines.ReadString('\n')
		w.must(cmd.Process.Kill())
		w.wait(cmd)
		release.Close()
		if after, _ := io.ReadAll(lines); before != "served\n" || string(after) != "7\n7\n" || w.last().Outcome.Kind != receipt.Unfinished {
			w.Errorf("got %q and then %q", before, after)
		}
	})
}

func TestDenialIntoAClosedPipeCostsNoReceipt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, flags := w.origin()
	gone, stderr, err := os.Pipe()
	w.must(err)
	defer stderr.Close()
	gone.Close()
	cmd := w.sh(w.run(flags...), sound, "curl -s https://example.test; true")
	cmd.Stderr = stderr
	w.must(cmd.Run())
	w.wantContacts("*.example.test denied 1")
}

func TestDenialWaitsForAFullScreenProgram(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, flags := w.origin()
	term := w.terminal()
	for options, l := range map[string]launcher{attached: w.run(flags...), sound: w.run(append(flags, "--terminal")...)} {
		for modes, order := range map[string][]string{"icanon": {"denied", "\r\n", "closing"}, "-icanon": {"closing", "denied", "\r\n"}} {
			script := "stty " + modes + "; curl -s https://example.test; echo closing; stty icanon"
			term.send(text.Join(w.sh(l, options, script).Args)+"\n", append(order, "prompt> ")...)
		}
	}
}
