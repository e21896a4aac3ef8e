package egress_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/belfry/belfry/internal/egress"
)

func newGuard(t *testing.T, list string, resolver *net.Resolver) *egress.Guard {
	t.Helper()
	var allow egress.Allow
	if err := allow.UnmarshalText([]byte(list)); err != nil {
		t.Fatal(err)
	}
	return egress.NewGuard(allow, resolver)
}

// judge asks the classifier alone, and connects to nothing.
func judge(t *testing.T, guard *egress.Guard, host string, port uint16, allowed, refused string) {
	t.Helper()
	check := func(ip string) error { return guard.Check(host, netip.AddrPortFrom(netip.MustParseAddr(ip), port)) }
	for ip := range strings.FieldsSeq(allowed) {
		if err := check(ip); err != nil {
			t.Errorf("%s at %s: %v", host, ip, err)
		}
	}
	for ip := range strings.FieldsSeq(refused) {
		if err := check(ip); err == nil || !strings.Contains(err.Error(), "BELFRY_EGRESS_ALLOW") {
			t.Errorf("%s at %s: got %v, want a refusal that names the setting", host, ip, err)
		}
	}
}

func TestSpecialRangesAreRefused(t *testing.T) {
	judge(t, newGuard(t, "", nil), "host.invalid", 8443,
		"9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 ::ffff:11.0.0.0 2600::1",
		`0.0.0.0 127.0.0.1 127.255.255.254 10.0.0.1 172.16.0.0 172.31.255.255 192.168.0.1 169.254.0.1 100.64.0.1 192.0.0.1
		192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00::1 ff02::1 2001:db8::1
		::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1`)
}

func TestAllowOpensOnlyWhatItLists(t *testing.T) {
	guard := newGuard(t, " 10.1.2.3/16, 192.168.0.7,fd00::/8, ::ffff:172.16.0.1, Billing.Internal., bücher.internal,", nil)
	judge(t, guard, "host.invalid", 80, "10.1.0.0 10.1.255.255 ::ffff:10.1.0.1 192.168.0.7 fd00::1 172.16.0.1", "10.2.0.0 192.168.0.8 fc00::1 127.0.0.1")
	judge(t, guard, "BILLING.internal", 80, "10.9.9.9", "")
	judge(t, guard, "xn--bcher-kva.internal", 80, "10.9.9.9", "")
	judge(t, guard, "x.billing.internal", 80, "", "10.9.9.9")
}

func TestAllowRefusesWhatWouldMatchNothing(t *testing.T) {
	for _, item := range []string{"10.0.0.0/33", "*.internal", "http://billing", "billing:8080", "a b", "10.0.0.256", "10.0.0.1;10.0.0.2", `"billing"`} {
		if new(egress.Allow).UnmarshalText([]byte("10.0.0.0/8,"+item)) == nil {
			t.Errorf("%s was taken", item)
		}
	}
}

func TestOwnListenersAreRefusedThoughAllowed(t *testing.T) {
	guard := newGuard(t, "0.0.0.0/0,::/0,ops.internal", nil)
	guard.Protect([]netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:9000"), netip.MustParseAddrPort("10.0.0.5:9000")})
	judge(t, guard, "ops.internal", 9000, "10.0.0.6", "127.0.0.1 0.0.0.0 :: ::ffff:127.0.0.1 10.0.0.5 ::ffff:10.0.0.5")
	judge(t, guard, "ops.internal", 9001, "127.0.0.1 10.0.0.5", "")
}

// fakeResolver answers every name with one IPv4 address, over a pipe.
func fakeResolver(address *atomic.Pointer[[4]byte]) *net.Resolver {
	serve := func(conn net.Conn) {
		defer conn.Close()
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		var message dnsmessage.Message
		if query, _ := io.ReadAll(io.LimitReader(conn, int64(size))); message.Unpack(query) != nil {
			return
		}
		message.Response, message.Authoritative = true, true
		if q := message.Questions[0]; q.Type == dnsmessage.TypeA {
			message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: *address.Load()}}}
		}
		if reply, err := message.Pack(); err == nil {
			_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
		}
	}
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go serve(server)
		return client, nil
	}}
}

func TestNameIsCheckedAtEveryDial(t *testing.T) {
	port := "0"
	for _, ip := range []string{"127.0.0.1", "127.0.0.2"} {
		listener, err := net.Listen("tcp", ip+":"+port)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		_, port, _ = net.SplitHostPort(listener.Addr().String())
	}
	var address atomic.Pointer[[4]byte]
	guard := newGuard(t, "127.0.0.1", fakeResolver(&address))

	address.Store(&[4]byte{127, 0, 0, 1})
	conn, err := guard.Dial(t.Context(), "tcp", "moving.test.:"+port)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	address.Store(&[4]byte{127, 0, 0, 2})
	if _, err := guard.Dial(t.Context(), "tcp", "moving.test.:"+port); err == nil || !strings.Contains(err.Error(), "BELFRY_EGRESS_ALLOW") {
		t.Errorf("after the name moved: %v", err)
	}
}
