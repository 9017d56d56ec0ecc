//go:build unix

package execrun

import (
	"os/exec"
	"syscall"
)

// group is the process group of a program and its children.
type group struct{ id int }

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = groupAttributes()
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

func (g group) interrupt()  { _ = syscall.Kill(-g.id, syscall.SIGTERM) }
func (g group) kill()       { _ = syscall.Kill(-g.id, syscall.SIGKILL) }
func (g group) alive() bool { return syscall.Kill(-g.id, 0) == nil }
func (g group) release()    {}
