//go:build !linux

package localpg

import (
	"errors"
	"os"
	"syscall"
)

const characterLocale = "en_US.UTF-8"

func giveToServer(string) error { return nil }

func leaveRoot(*syscall.SysProcAttr) error {
	if os.Geteuid() == 0 {
		return errors.New("cannot run Postgres as root: run as an ordinary user")
	}
	return nil
}
