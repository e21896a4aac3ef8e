package host

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/lease"
)

// Common is the settings of every role. Secrets are plain strings that are checked later,
// because the flag parser would repeat a bad value in its error.
type Common struct {
	DatabaseURL string     `env:"BELFRY_DATABASE_URL" placeholder:"URL" help:"Postgres, as postgres://user:password@host:5432/belfry. Required."`
	SecretKey   string     `env:"BELFRY_SECRET_KEY" placeholder:"KEYS" help:"Encrypts stored secrets: 32 bytes in base64. Of a comma list, the first encrypts and all decrypt. Required."`
	NodeID      string     `env:"BELFRY_NODE_ID" placeholder:"NAME" help:"This node's name. Default: the host name and a random suffix."`
	OpsListen   string     `env:"BELFRY_OPS_LISTEN" default:"127.0.0.1:0" help:"Where /metrics, /livez and /readyz are served. Port 0 picks a free one."`
	LogLevel    slog.Level `env:"BELFRY_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	Pprof       bool       `env:"BELFRY_PPROF" help:"Serve /debug/pprof/ on the ops listener."`
	Etcd        Etcd       `embed:"" prefix:"etcd-" envprefix:"BELFRY_ETCD_"`
}

// Etcd says how to reach etcd.
type Etcd struct {
	Endpoints string `env:"ENDPOINTS" placeholder:"URLS" help:"A comma list of etcd's client addresses. Required."`
	Prefix    string `env:"PREFIX" default:"/belfry" help:"Under which key Belfry keeps its own. Each database needs its own prefix."`
	Username  string `env:"USERNAME" placeholder:"NAME" help:"The etcd user, if etcd asks for one."`
	Password  string `env:"PASSWORD" placeholder:"TEXT" help:"That user's password."`
	CAFile    string `env:"CA_FILE" name:"ca-file" placeholder:"FILE" help:"The certificates that etcd's must be signed by, in PEM."`
	CertFile  string `env:"CERT_FILE" placeholder:"FILE" help:"A client certificate for etcd, in PEM."`
	KeyFile   string `env:"KEY_FILE" placeholder:"FILE" help:"That certificate's key, in PEM."`
}

// Egress is the setting of the roles that handle addresses which users supplied.
type Egress struct {
	EgressAllow string `env:"BELFRY_EGRESS_ALLOW" placeholder:"LIST" help:"A comma list of the private or loopback CIDRs and host names that workflows may be at."`
}

var errRequired = errors.New("it is required")

// bad names the setting that an error is about, as a variable and as a flag.
func bad(variable string, err error) error {
	if err == nil {
		return nil
	}
	flag := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, "BELFRY_")), "_", "-")
	return fmt.Errorf("%s (--%s): %w", variable, flag, err)
}

func (c *Common) check() error {
	urlErr := errRequired
	if strings.TrimSpace(c.DatabaseURL) != "" {
		urlErr = db.CheckURL(strings.TrimSpace(c.DatabaseURL))
	}
	_, keyErr := c.keyring()
	_, etcdErr := c.Etcd.config()
	var nameErr error
	if !nodeName.MatchString(c.NodeID) {
		nameErr = errors.New("use up to 255 printable characters")
	}
	return errors.Join(bad("BELFRY_DATABASE_URL", urlErr), keyErr, etcdErr, bad("BELFRY_NODE_ID", nameErr),
		bad("BELFRY_OPS_LISTEN", checkListen(c.OpsListen)))
}

// checkListen also refuses an empty address, which net.Listen takes for every interface.
func checkListen(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("%q is not a host and port; write it like 127.0.0.1:8080", address)
	}
	return nil
}

var nodeName = regexp.MustCompile(`^[^\pC\x{FFFD}]{0,255}$`)

func (c *Common) keyring() (*secret.Keyring, error) {
	if c.SecretKey == "" {
		return nil, bad("BELFRY_SECRET_KEY", fmt.Errorf("%w; make one with `openssl rand -base64 32`", errRequired))
	}
	var keys secret.Keyring
	return &keys, bad("BELFRY_SECRET_KEY", keys.UnmarshalText([]byte(c.SecretKey)))
}

func (c *Common) name() string {
	if c.NodeID != "" {
		return c.NodeID
	}
	host, _ := os.Hostname() // The suffix is enough by itself.
	return host + "-" + strings.ToLower(rand.Text()[:6])
}

func (e *Etcd) config() (*lease.Config, error) {
	config := &lease.Config{
		Endpoints: strings.Fields(strings.ReplaceAll(e.Endpoints, ",", " ")),
		Prefix:    e.Prefix, Username: e.Username, Password: e.Password,
	}
	if len(config.Endpoints) == 0 {
		return nil, bad("BELFRY_ETCD_ENDPOINTS", errRequired)
	}
	if e.CAFile+e.CertFile+e.KeyFile == "" {
		return config, nil
	}
	config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if e.CAFile != "" {
		pem, err := os.ReadFile(e.CAFile)
		if config.TLS.RootCAs = x509.NewCertPool(); err == nil && !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("the file holds no PEM certificate")
		}
		if err != nil {
			return nil, bad("BELFRY_ETCD_CA_FILE", err)
		}
	}
	if e.CertFile+e.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile)
		if err != nil {
			return nil, bad("BELFRY_ETCD_CERT_FILE", fmt.Errorf("with BELFRY_ETCD_KEY_FILE: %w", err))
		}
		config.TLS.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (e *Egress) guard() (*egress.Guard, error) {
	var allow egress.Allow
	err := allow.UnmarshalText([]byte(e.EgressAllow))
	return egress.NewGuard(allow, nil), bad("BELFRY_EGRESS_ALLOW", err)
}
