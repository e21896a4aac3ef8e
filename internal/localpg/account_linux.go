package localpg

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const characterLocale = "C.UTF-8"

const (
	nobody = 65534
	// SECBIT_NO_SETUID_FIXUP of capabilities(7).
	noSetuidFixup = 1 << 2
)

// giveToServer makes dir writable for the account that Postgres runs under.
func giveToServer(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return explainRoot(os.Chown(dir, nobody, nobody))
}

// leaveRoot arranges for the next child of this thread to run as nobody, since Postgres refuses
// root. The child keeps one capability, with which it passes through folders such as a 0700
// /root on the way to its programs and data. Unlike a user namespace, this also works under
// Docker's default settings.
func leaveRoot(attr *syscall.SysProcAttr) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return explainRoot(err)
	}
	has := func(capability uintptr) bool { return sets[0].Permitted&(1<<capability) != 0 }

	pass := uintptr(unix.CAP_DAC_READ_SEARCH)
	if !has(pass) {
		pass = unix.CAP_DAC_OVERRIDE // containers are given only this wider one
	}
	for _, needed := range []uintptr{pass, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_KILL} {
		if !has(needed) {
			return explainRoot(errors.New("a capability is missing"))
		}
	}
	// Postgres checks its own programs with access(2), which ignores capabilities without this.
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0); err != nil {
		return explainRoot(err)
	}
	attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	attr.AmbientCaps = []uintptr{pass}
	return nil
}

func explainRoot(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot run Postgres, which refuses root, as another user (%w): run as an ordinary user, "+
		"or with the capabilities CHOWN, DAC_OVERRIDE, KILL, SETGID, SETPCAP and SETUID", err)
}
