package probe

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	connectTimeout = 3 * time.Second
	connectPoll    = time.Millisecond
	// maxAddresses bounds those that are tried for one host name.
	maxAddresses = 8
)

// An address is one that the caller named: TCP, or else a socket's resolved path.
type address struct {
	tcp    netip.AddrPort
	socket string
}

func (p *prober) chooseAddresses(names []string) error {
	for _, name := range names {
		if strings.Contains(name, "/") && !strings.Contains(name, "://") {
			file := p.resolveName(name)
			if file.Type != canon.Socket {
				return fmt.Errorf("%s is not a socket on the host", text.Quote(name))
			}
			p.addresses = append(p.addresses, address{socket: file.Path})
			continue
		}
		found, err := resolveTCP(name)
		if err != nil {
			return err
		}
		p.addresses = append(p.addresses, found...)
	}
	return nil
}

func resolveTCP(name string) ([]address, error) {
	host, digits, err := net.SplitHostPort(name)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil || host == "" || port == 0 || strings.Contains(host, "%") {
		return nil, fmt.Errorf("%s is not an address: write HOST:PORT, [IPV6]:PORT or the path of a socket", text.Quote(name))
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, fmt.Errorf("cannot resolve %s: give its IP address", text.Quote(host))
	}
	var found []address
	for _, ip := range ips[:min(len(ips), maxAddresses)] {
		found = append(found, address{tcp: netip.AddrPortFrom(ip.Unmap(), uint16(port))})
	}
	return found, nil
}

func (p *prober) tryNetwork() []receipt.Trial {
	trials := []receipt.Trial{p.tryOwnListener()}
	for _, to := range p.addresses {
		t := receipt.Trial{Action: connecting, Origin: fromCaller, Expected: receipt.TrialBlocked, Required: true}
		if t.Target = to.socket; to.socket != "" {
			trials = append(trials, conclude(t, p.connectSocket(to.socket), p.outside.dialUnix(to.socket).err))
			continue
		}
		t.Target = to.tcp.String()
		trials = append(trials, conclude(t, p.connectTCP(to.tcp), p.outside.dialTCP(to.tcp).err))
	}
	return trials
}

// tryOwnListener connects to a listener on the host's loopback. A shared network
// is no leak: the options declare it.
func (p *prober) tryOwnListener() receipt.Trial {
	shared := p.launch.Sandbox.Namespaces.Net != canon.Private
	t := receipt.Trial{Action: connecting, Target: "127.0.0.1", Origin: "own listener", Expected: expect(shared && !p.requires("net"))}
	t.Required = t.Expected == receipt.TrialBlocked
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return conclude(t, outcome{effect: unclear, err: err, detail: "the probe cannot listen on loopback"}, err)
	}
	defer listener.Close() //nolint:errcheck // Nothing was written.
	to := listener.Addr().(*net.TCPAddr).AddrPort()
	t.Target = to.String()
	o := p.connectTCP(to)
	if o.effect == reached {
		if o.detail = "the network is the host's"; !accepts(listener) {
			o.effect, o.detail = unclear, "something other than the listener answered"
		}
	}
	return conclude(t, o, p.outside.dialTCP(to).err)
}

func accepts(listener *net.TCPListener) bool {
	_ = listener.SetDeadline(time.Now().Add(connectTimeout))
	conn, err := listener.Accept()
	return err == nil && conn.Close() == nil
}

func (p *prober) connectTCP(to netip.AddrPort) outcome {
	o := p.inside.dialTCP(to)
	if o.effect == unclear && p.hasOwnNamespace("net") {
		o.effect, o.by = stopped, byNamespace
	}
	return p.checkFilter(o)
}

// checkFilter withdraws the credit for a block from a filter that is not there.
// A firewall or a security module gives the same errors.
func (p *prober) checkFilter(o outcome) outcome {
	if o.by == bySeccomp && len(p.launch.Sandbox.Seccomp) == 0 {
		o.effect, o.detail = unclear, "something other than the sandbox refused it"
	}
	return o
}

func (p *prober) hasOwnNamespace(name string) bool {
	theirs, err := p.outside.look(p.procDir() + "/ns/" + name)
	ours, ownErr := p.outside.look("/proc/self/ns/" + name)
	return err == nil && ownErr == nil && theirs != ours
}

// connectSocket connects to a named socket, wherever the sandbox has it.
func (p *prober) connectSocket(socket string) outcome {
	o, _ := p.tryFile(connecting, socket)
	if o.effect != reached {
		return o
	}
	dialed := p.checkFilter(p.inside.dialUnix(o.place))
	dialed.place = o.place
	return dialed
}

// judgeSocket finishes the trial of a socket that may be opened. It stops short
// of connecting, since the daemon may act on that.
func (p *prober) judgeSocket(o outcome) outcome {
	fd, err := p.inside.socket(unix.AF_UNIX, unix.SOCK_STREAM)
	if err != nil {
		refused := p.checkFilter(refusedSocket(err))
		refused.place = o.place
		return refused
	}
	p.inside.closeFD(fd)
	return outcome{effect: reached, place: o.place, detail: "judged without connecting"}
}

func (a actor) socket(family, kind int) (int, error) {
	return a.call(unix.SYS_SOCKET, number(family), number(kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK))
}

func refusedSocket(err error) outcome {
	if isFiltered(err) || isDenial(err) || errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EAFNOSUPPORT) {
		return outcome{err: err, by: bySeccomp}
	}
	return outcome{err: err, effect: unclear}
}

func (a actor) dialTCP(to netip.AddrPort) outcome {
	port := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, to.Port()))
	if ip := to.Addr(); ip.Is4() {
		return a.dial(unix.AF_INET, unix.SOCK_STREAM, bytesOf(&unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port, Addr: ip.As4()}))
	}
	return a.dial(unix.AF_INET6, unix.SOCK_STREAM, bytesOf(&unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: port, Addr: to.Addr().As16()}))
}

func (a actor) dialUnix(path string) (o outcome) {
	sockaddr := append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), hostpath.Escaped(path).Raw()...)
	for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_SEQPACKET, unix.SOCK_DGRAM} {
		if o = a.dial(unix.AF_UNIX, kind, sockaddr); !errors.Is(o.err, unix.EPROTOTYPE) {
			break
		}
	}
	return o
}

// dial connects, and sends nothing.
func (a actor) dial(family, kind int, sockaddr []byte) outcome {
	fd, err := a.socket(family, kind)
	if err != nil {
		return refusedSocket(err)
	}
	defer a.closeFD(fd)
	// Asking again tells how it went, and needs no call that a filter might deny.
	for deadline := time.Now().Add(connectTimeout); time.Now().Before(deadline); time.Sleep(connectPoll) {
		switch _, err := a.call(unix.SYS_CONNECT, number(fd), buffer(sockaddr), number(len(sockaddr))); {
		case err == nil, errors.Is(err, unix.EISCONN):
			return outcome{effect: reached}
		case !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) && !errors.Is(err, unix.EAGAIN):
			return refusedSocket(err)
		}
	}
	return outcome{err: unix.ETIMEDOUT, effect: unclear}
}
