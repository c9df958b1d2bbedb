package run

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A process is what /proc says of one.
type process struct {
	dir, status string
	namespaces  []receipt.Namespace
}

func onceSelf() func() (*process, error) {
	return sync.OnceValues(func() (*process, error) { return readProcess("/proc/self") })
}

func readProcess(dir string) (*process, error) {
	status, err := hostfs.ReadProc(dir + "/status")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir, status: status}
	for _, name := range []string{"cgroup", "ipc", "mnt", "net", "pid", "user", "uts"} {
		var st unix.Stat_t
		if err := unix.Stat(dir+"/ns/"+name, &st); err == nil {
			p.namespaces = append(p.namespaces, receipt.Namespace{Name: name, ID: st.Ino})
		} else if !errors.Is(err, unix.ENOENT) || name == "mnt" {
			return nil, err
		}
	}
	return p, nil
}

func (p *process) field(name string) string { return hostfs.Field(p.status, name) }

func (p *process) number(name string) int {
	n, _ := strconv.Atoi(p.field(name))
	return n
}

// session returns the session's id as the wrapper sees it.
func (p *process) session() string {
	id, _, _ := strings.Cut(p.field("NSsid"), "\t")
	return id
}

func (p *process) depthBelow(self *process) int {
	return strings.Count(p.field("NSpid"), "\t") - strings.Count(self.field("NSpid"), "\t")
}

// namespacesBeside returns p's namespaces, marked where they differ from self's.
func (p *process) namespacesBeside(self *process) []receipt.Namespace {
	marked := make([]receipt.Namespace, len(p.namespaces))
	for i, ns := range p.namespaces {
		marked[i] = ns
		for _, own := range self.namespaces {
			if own.Name == ns.Name {
				marked[i].Private = own.ID != ns.ID
			}
		}
	}
	return marked
}
