package execrun

import "syscall"

// groupAttributes also has the program killed if this process is, since
// another member of the group is about to run the same trigger.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
