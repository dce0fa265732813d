//go:build !linux

package cluster

import "syscall"

// RealSupported refuses before either of these is called.

func hostNamespaces() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
func nodeNamespaces() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
