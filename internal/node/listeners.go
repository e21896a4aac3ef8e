package node

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// OwnListeners returns the addresses of the fleet's ops listeners and of etcd, which the
// outbound guard must refuse.
func (n *Node) OwnListeners(ctx context.Context) ([]netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	nodes, err := n.Store.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var listeners []netip.AddrPort
	for _, other := range nodes {
		for _, text := range other.OpsAddresses {
			if address, err := netip.ParseAddrPort(text); err == nil {
				listeners = append(listeners, address)
			}
		}
	}
	for _, endpoint := range n.Etcd.Endpoints {
		listeners = append(listeners, resolve(ctx, endpoint)...)
	}
	return listeners, nil
}

// resolve returns nothing for a Unix socket, or for a name that does not resolve now.
func resolve(ctx context.Context, endpoint string) []netip.AddrPort {
	if !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return nil
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil {
		return nil
	}
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", parsed.Hostname())
	addresses := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addresses[i] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
	}
	return addresses
}
