package cluster

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Process is a program that runs until it is stopped, or its cluster is.
type Process struct {
	cmd     *exec.Cmd
	log     string
	exited  chan struct{}
	stopped atomic.Bool
}

// start runs a program in the cluster's folder. HOME is that folder too, so
// that no program finds the user's own configuration.
func (c *Cluster) start(program, kubeconfig string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(c.Dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.Dir, []string{"HOME=" + c.Dir, "TMPDIR=" + c.Dir, "KUBECONFIG=" + kubeconfig, "GORACE=halt_on_error=1"}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The outcome is kept in cmd.ProcessState.
		close(p.exited)
	}()
	c.processes = append(c.processes, p)
	return p, nil
}

// StartUnwatched runs a program that may end by itself: the cluster does not take that for a crash.
func (c *Cluster) StartUnwatched(program, kubeconfig string, args ...string) (*Process, error) {
	process, err := c.start(program, kubeconfig, args...)
	if err == nil {
		process.stopped.Store(true)
	}
	return process, err
}

// Kill ends the process as kill -9 does, and waits for it.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Terminate asks the process to end, waits for it, and returns its exit code.
func (p *Process) Terminate() int {
	p.end(syscall.SIGTERM)
	return p.cmd.ProcessState.ExitCode()
}

func (p *Process) end(signal syscall.Signal) {
	p.stopped.Store(true)
	_ = p.cmd.Process.Signal(signal) // It fails only if the process has ended already.
	<-p.exited
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended reports whether the process has ended, by itself or not.
func (p *Process) Ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Memory returns a field of the process's /proc status, such as VmHWM, in MiB.
func (p *Process) Memory(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}

// Log returns what the process has printed.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func (p *Process) crash() error {
	if !p.Ended() || p.stopped.Load() {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, strings.Join(lines[max(0, len(lines)-20):], "\n"))
}

// await polls until ready succeeds. It gives up at once if a process has crashed.
func (c *Cluster) await(ctx context.Context, what string, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		for _, process := range c.processes {
			if err := process.crash(); err != nil {
				return false, err
			}
		}
		last = ready(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s (%w): %w", what, last, err)
	}
	return nil
}

// FreeAddresses returns n different loopback addresses that nothing listens on.
func FreeAddresses(n int) ([]netip.AddrPort, error) {
	addresses := make([]netip.AddrPort, n)
	for i := range addresses {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses[i] = netip.MustParseAddrPort(listener.Addr().String())
	}
	return addresses, nil
}
