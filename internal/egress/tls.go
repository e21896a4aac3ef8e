package egress

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// TLSConfig reads an integration's certificates, and adds what is wrong with them to problems.
func TLSConfig(settings *trigger.TLS, problems *input.Problems) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: settings.ServerName}
	if settings.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(settings.CA)) {
			problems.Add("tls.ca", "it holds no PEM certificate", "send the file's text, with its BEGIN and END lines")
		}
	}
	if settings.Cert+settings.Key != "" && !problems.Has("tls.cert") {
		certificate, err := tls.X509KeyPair([]byte(settings.Cert), []byte(settings.Key))
		if err != nil {
			problems.Add("tls.key", "cert and key are no pair: "+err.Error(), "send both, in PEM")
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config
}
