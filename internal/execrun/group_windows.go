//go:build windows

package execrun

import (
	"errors"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a program and its children: a console process group, which can be
// asked to stop, and a job, which can be killed.
type group struct {
	id  uint32
	job windows.Handle
}

func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	g := group{job: job}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		g.release()
		return group{}, err
	}
	g.id = uint32(cmd.Process.Pid)
	// This fails for a program that has exited already, which needs no job.
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	return g, nil
}

func (g group) interrupt() { _ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, g.id) }
func (g group) kill()      { _ = windows.TerminateJobObject(g.job, 1) }
func (g group) release()   { _ = windows.CloseHandle(g.job) }

func (g group) alive() bool {
	// JOBOBJECT_BASIC_PROCESS_ID_LIST, with room for one process.
	var list struct {
		assigned, listed uint32
		first            uintptr
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	return list.assigned > 0 || errors.Is(err, windows.ERROR_MORE_DATA)
}
