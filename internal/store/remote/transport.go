package remote

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

// idleConnections is above the number of loads that run at once, so that none has to connect anew.
const idleConnections = 256

var errMetadataAddress = errors.New("data is never read from an instance-metadata address")

// Clouds serve credentials at link-local addresses, and at these.
var metadataNetworks = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/32"),      // Amazon
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
}

// checkHost keeps references and redirects, which others write, away from metadata services.
func checkHost(host string) error {
	address, _ := netip.ParseAddr(host) // A name gives an address that matches nothing.
	address = address.Unmap().WithZone("")
	forbidden := address.IsLinkLocalUnicast()
	for _, network := range metadataNetworks {
		forbidden = forbidden || network.Contains(address)
	}
	if forbidden {
		return errMetadataAddress
	}
	return nil
}

func newTransport(stall time.Duration) *http.Transport {
	dialer := &net.Dialer{Timeout: stall, Control: func(_, address string, _ syscall.RawConn) error {
		host, _, _ := net.SplitHostPort(address)
		return checkHost(host)
	}}
	return &http.Transport{
		Proxy: func(request *http.Request) (*url.URL, error) {
			// Behind a proxy, the dialer sees only the proxy's address.
			if err := checkHost(request.URL.Hostname()); err != nil {
				return nil, err
			}
			return http.ProxyFromEnvironment(request)
		},
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: stall,
		MaxIdleConns:        idleConnections,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true,
		ForceAttemptHTTP2:   true,
		// Without pings, every retry would go down the same dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: stall / 2, PingTimeout: stall / 2},
	}
}

// isLasting reports whether a failure to get any answer would only repeat itself.
func isLasting(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS || errors.Is(err, errMetadataAddress)
}

func isDialFailure(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// withoutPorts words a broken connection alike each time, so that the log has it once.
func withoutPorts(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && !isDialFailure(err) {
		return op.Err
	}
	return err
}
