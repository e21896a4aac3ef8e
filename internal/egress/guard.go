// Package egress guards the connections that Belfry opens to addresses that users supplied.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"
)

// Allow is the value of BELFRY_EGRESS_ALLOW: the special addresses that may be reached.
type Allow struct {
	prefixes []netip.Prefix
	hosts    []string
}

// UnmarshalText reads a comma list of CIDRs, addresses and host names.
func (a *Allow) UnmarshalText(text []byte) error {
	*a = Allow{}
	for item := range strings.SplitSeq(string(text), ",") {
		item = strings.TrimSpace(item)
		if prefix, err := netip.ParsePrefix(item); err == nil {
			a.prefixes = append(a.prefixes, prefix)
		} else if addr, err := netip.ParseAddr(item); err == nil {
			a.prefixes = append(a.prefixes, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if host := canonical(item); hostName.MatchString(host) {
			a.hosts = append(a.hosts, host)
		} else if item != "" {
			return fmt.Errorf("%q is not a CIDR, an address or a host name; write it like 10.0.0.0/8 or billing.internal", item)
		}
	}
	return nil
}

// hostName wants a letter in the last label, so that a mistyped address is not taken for a name.
var hostName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[a-z][\w-]*$`)

// canonical is a host name as net/http dials it, without case or a final dot.
func canonical(host string) string {
	if ascii, err := idna.ToASCII(strings.ToLower(host)); err == nil {
		host = ascii
	}
	return strings.TrimSuffix(host, ".")
}

// Guard refuses loopback, private, link-local and other special addresses unless they are
// allowed, and Belfry's own listeners regardless.
type Guard struct {
	allow    Allow
	special  *ssrf.Guardian
	own      atomic.Pointer[[]netip.AddrPort]
	resolver *net.Resolver
}

// NewGuard returns a guard that looks names up with resolver, or with the system's if it is nil.
func NewGuard(allow Allow, resolver *net.Resolver) *Guard {
	g := &Guard{allow: allow, special: ssrf.New(), resolver: resolver}
	g.Protect(nil)
	return g
}

// Protect replaces the list of Belfry's own listeners.
func (g *Guard) Protect(listeners []netip.AddrPort) { g.own.Store(&listeners) }

// Check judges one address, which host resolved to.
func (g *Guard) Check(host string, address netip.AddrPort) error {
	ip := address.Addr().Unmap().WithZone("")
	for _, own := range *g.own.Load() {
		if own.Port() == address.Port() && (own.Addr().Unmap() == ip || isLocal(own.Addr()) && isLocal(ip)) {
			return fmt.Errorf("%s is one of Belfry's own listeners, which BELFRY_EGRESS_ALLOW cannot open", address)
		}
	}
	if g.special.SafeAddr(ip) == nil || slices.Contains(g.allow.hosts, canonical(host)) ||
		slices.ContainsFunc(g.allow.prefixes, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return nil
	}
	return fmt.Errorf("%s is a loopback, private or other special address that BELFRY_EGRESS_ALLOW does not list", ip)
}

// isLocal is true of every address that means "this host".
func isLocal(ip netip.Addr) bool { return ip.IsLoopback() || ip.IsUnspecified() }

// Dial connects as net.Dialer does. It checks each address after name resolution, just
// before connecting to it, so a name that changes its answer gains nothing.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{
		Timeout:  30 * time.Second,
		Resolver: g.resolver,
		Control: func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return g.Check(host, target)
		},
	}
	return dialer.DialContext(ctx, network, address)
}
