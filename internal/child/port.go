package child

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// The ports lie below those that kernels give to outgoing connections, so that none is taken
// by accident before a child binds it, or while the child restarts.
const (
	firstPort = 20000
	portCount = 10000
)

var (
	portOffset = rand.Uint32N(portCount)
	portsTried atomic.Uint32
)

// FreePort returns a loopback port for a child to listen on, a different one on each call.
func FreePort() (int, error) {
	var err error
	for range 100 {
		port := firstPort + int((portOffset+portsTried.Add(1))%portCount)
		if err = CheckPort(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free loopback port: %w", err)
}

// CheckPort returns an error if the loopback port cannot be listened on.
func CheckPort(port int) error {
	listener, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

// Loopback is the address of a port on 127.0.0.1.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
