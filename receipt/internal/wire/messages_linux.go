package wire

import (
	"syscall"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/signals"
	"github.com/sandbox-receipt/receipt/receipt"
)

// WorkerName is the only argument of a worker.
const WorkerName = "receipt-worker"

// ServiceFD is a worker's socket to the service.
const ServiceFD = 3

// A Kind says what a message is. Each comment names the head, if there is one.
type Kind byte

// The kinds. A number keeps its meaning.
const (
	// Failed ([Failure]) takes the place of any answer.
	Failed Kind = iota + 1

	// Prepare ([Request]) comes from a client, with the files.
	Prepare
	// Watch asks it for more paths, given the launch so far. Watched ([]string) answers.
	Watch
	Watched
	// Prepared (the public key) has the launch.
	Prepared
	// Run ([Start]) comes from the client, with the terminal if there is one.
	Run
	// Gate asks it to admit an execution. Done answers that, and also Started, Warned and Refused.
	Gate
	Done
	// Signal (a number) comes from the client.
	Signal
	// Spawned, Started (a pid), Stopped, Warned (a string) and Refused tell it of the run.
	Spawned
	Started
	Stopped
	Warned
	Refused
	// Ended ([End]) has the receipt.
	Ended

	// Export ([Period]) comes from a client, and goes on to the service. Each Chunk has
	// a piece of the archive, and Exported ends it.
	Export
	Chunk
	Exported

	// Briefed ([Brief]) is the service's first word to a worker, with the client's connection.
	Briefed
	// Begin and Finish ([]receipt.Subject) have an execution. Kept ([Record]) answers with the receipt.
	Begin
	Finish
	Kept
	// Limit ([receipt.Quota]) asks for a cgroup. Limited answers with the same, and with its files.
	Limit
	Limited
)

// A Failure is an error from the other side.
type Failure struct {
	Text string
	// NotStarted says that the command surely did not start.
	NotStarted bool `json:",omitzero"`
	// Query is set for arguments that ask for bwrap's help or version.
	Query string `json:",omitzero"`
	// Option is set for options that were refused.
	Option *canon.OptionError `json:",omitzero"`
}

func (f *Failure) Error() string { return f.Text }

// A Request is the part of a run's configuration that is the caller's to choose. Nothing in
// it says who they are.
type Request struct {
	// Bwrap is the digest of the program that the caller meant, or "".
	Bwrap     canon.Digest
	Args, Env []string
	// Cwd is the client's own directory, and Dir the one that bwrap starts in.
	Cwd, Dir string
	// Files holds the number of each file of the message.
	Files []int
	// Blocked is told, since /proc shows one thread's mask, which Go changes all the time.
	Blocked signals.Set

	Workspace, Output, Upstream                  string
	KeyFiles, Hide, Watch, SkipChanges, Subjects []string
	AllowHosts, AllowAddresses, RevealEnv        []string
	Preset                                       bool
	CloseFDs, DefaultFilter, Changes, Trace      bool
	RevealHosts, RevealCommand, RefuseNested     bool
	Limits                                       receipt.Quota
	Labels                                       map[string]string
	Session                                      receipt.Session
	// AskWatch and AskGate say that the client wants those questions.
	AskWatch, AskGate bool
}

// A Start says which of the command's streams the terminal takes the place of.
type Start struct{ Streams []int }

// An End is how a run ended. An error that is "" is none.
type End struct {
	// Cancelled says that the client or the service had left by then.
	Cancelled                                                 bool
	Status                                                    syscall.WaitStatus
	Outcome                                                   receipt.Outcome
	Path                                                      string
	RecordError, SetupError, SubjectError, RunError, LogError string
}

// A Period is that of an export. The zero time is no bound.
type Period struct{ Since, Until time.Time }

// A Brief is all that a worker knows of the service.
type Brief struct {
	Socket, StateDir, StoreID, Bwrap string
	// Cgroup is the directory of the run's, or "".
	Cgroup string
	// Profile is the administrator's, or empty.
	Profile []byte
	Signing receipt.Signing
	// Key is the public key. Seal is the secret that seals this one caller's values.
	Key, Seal []byte
	// Status and Limits are the caller's files of those names in /proc.
	Status, Limits string
}

// A Record says where the service has put a receipt.
type Record struct {
	Sequence       uint64
	Digest         canon.Digest
	Path, LogError string
}

// Text returns what an [End] or a [Record] holds of err.
func Text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Error is the inverse of [Text].
func Error(text string) error {
	if text == "" {
		return nil
	}
	return &Failure{Text: text}
}
