package outfile

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sandbox-receipt/receipt/internal/durable"
)

// TidyOnSignal has a signal that ends the process first remove the files that it
// was still writing. It is for commands that catch no signal themselves.
func TidyOnSignal() {
	caught := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	go func() {
		s := <-caught
		signal.Stop(caught) // A second one ends it even if the disk hangs.
		durable.Abandon()
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s) == nil {
			time.Sleep(time.Second)
		}
		os.Exit(128 + int(s.(syscall.Signal))) // Windows sends no signals.
	}()
}
