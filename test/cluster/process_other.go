//go:build !linux

package cluster

import "syscall"

// childAttributes leaves the child in our process group. With no Pdeathsig to
// fall back on, Ctrl-C should reach it directly.
func childAttributes() *syscall.SysProcAttr { return nil }
