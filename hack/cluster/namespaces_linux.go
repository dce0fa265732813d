package cluster

import "syscall"

// hostNamespaces makes the host the first process of a PID namespace, so that
// when it dies the kernel kills everything else, and then drops every mount and
// network device.
func hostNamespaces() *syscall.SysProcAttr {
	// Go makes all mounts private when it unshares, though not when it clones.
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS}
}

// nodeNamespaces does the same for one node, so that a single kill cuts its power.
func nodeNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS, Unshareflags: syscall.CLONE_NEWNS}
}
