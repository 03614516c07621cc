package cluster

import "syscall"

// childAttributes keeps Ctrl-C from the child, so that Stop ends things in
// order, and has the kernel kill it if we die without getting to Stop.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
