package trigger

import (
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger/input"
)

// IntegrationTemporal is the type of an integration with a Temporal namespace.
const IntegrationTemporal = "temporal"

// IntegrationSettings is what users write of an integration.
type IntegrationSettings struct {
	Name      string             `json:"name" required:"true" minLength:"1" maxLength:"255" doc:"Unique in the project"`
	Type      string             `json:"type" required:"true" enum:"temporal" doc:"Set on create"`
	Config    IntegrationConfig  `json:"config" required:"true"`
	DevConfig *IntegrationConfig `json:"devConfig,omitempty" doc:"The config for development workers"`
}

// IntegrationConfig says how to reach an outside system.
type IntegrationConfig struct {
	Address   string `json:"address" required:"true" maxLength:"1024" doc:"host:port"`
	Namespace string `json:"namespace" maxLength:"250" default:"default"`
	APIKey    string `json:"apiKey,omitempty" maxLength:"8192" doc:"A secret, shown as [redacted], or cfg:KEY. It turns TLS on, except to loopback."`
	TLS       *TLS   `json:"tls,omitempty" doc:"Turns TLS on, even if it is empty"`
}

// TLS is an integration's certificates.
type TLS struct {
	CA         string `json:"ca,omitempty" maxLength:"65536" doc:"In PEM, or cfg:KEY. Default: the system's."`
	Cert       string `json:"cert,omitempty" maxLength:"65536" doc:"A client certificate in PEM, or cfg:KEY"`
	Key        string `json:"key,omitempty" maxLength:"65536" doc:"Its key: a secret, shown as [redacted], or cfg:KEY"`
	ServerName string `json:"serverName,omitempty" maxLength:"255"`
}

// Integration is the address of an outside system, and the credentials for it.
type Integration struct {
	ID        uuid.UUID `json:"id"`
	ProjectID string    `json:"projectId"`
	IntegrationSettings
	Version   int64     `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// credential is a field of a config that may be cfg:KEY.
type credential struct {
	path   string
	value  *string
	secret bool
}

func (c *IntegrationConfig) credentials() []credential {
	fields := []credential{{"apiKey", &c.APIKey, true}}
	if t := c.TLS; t != nil {
		fields = append(fields, credential{"tls.ca", &t.CA, false}, credential{"tls.cert", &t.Cert, false}, credential{"tls.key", &t.Key, true})
	}
	return fields
}

func (c IntegrationConfig) clone() *IntegrationConfig {
	if c.TLS != nil {
		c.TLS = new(*c.TLS)
	}
	return &c
}

// Resolve returns the config with the values of the app config in place of cfg:KEY.
func (c *IntegrationConfig) Resolve(appConfig map[string]string) (*IntegrationConfig, input.Problems) {
	var problems input.Problems
	resolved := c.clone()
	for _, field := range resolved.credentials() {
		if *field.value == Redacted {
			refuseRedacted(field.path, &problems)
		}
		*field.value = strings.TrimSpace(ResolveValue(field.path, *field.value, appConfig, &problems))
	}
	return resolved, problems
}

// Configs yields the config, and the devConfig if there is one, with the name of its field.
func (s *IntegrationSettings) Configs(yield func(string, *IntegrationConfig) bool) {
	if yield("config", &s.Config) && s.DevConfig != nil {
		yield("devConfig", s.DevConfig)
	}
}

func (s *IntegrationSettings) credentials() (all []credential) {
	for name, config := range s.Configs {
		for _, field := range config.credentials() {
			field.path = name + "." + field.path
			all = append(all, field)
		}
	}
	return all
}

// ConfigKeys lists the app config that the integration uses.
func (s *IntegrationSettings) ConfigKeys() []string {
	var values []string
	for _, field := range s.credentials() {
		values = append(values, *field.value)
	}
	return configKeys(values)
}

// Public returns the settings without their secrets.
func (s IntegrationSettings) Public() IntegrationSettings {
	if s.Config = *s.Config.clone(); s.DevConfig != nil {
		s.DevConfig = s.DevConfig.clone()
	}
	for _, field := range s.credentials() {
		if field.secret && *field.value != "" {
			*field.value = public(*field.value)
		}
	}
	return s
}

// KeepSecrets puts back the values of old that came back redacted.
func (s *IntegrationSettings) KeepSecrets(old *IntegrationSettings) {
	for _, field := range s.credentials() {
		for _, kept := range old.credentials() {
			if *field.value == Redacted && field.path == kept.path && *kept.value != "" {
				*field.value = *kept.value
			}
		}
	}
}

// Check adds what is wrong with the settings to problems. It leaves the credentials to Resolve
// and to the package that connects.
func (s *IntegrationSettings) Check(problems *input.Problems) {
	checkName(s.Name, problems)
	for name, config := range s.Configs {
		config.Address = strings.TrimSpace(config.Address)
		checkHostPort(name+".address", config.Address, problems)
		trimRequired(name+".namespace", &config.Namespace, problems)
	}
}

func checkHostPort(field, address string, problems *input.Problems) {
	parsed, err := url.Parse("//" + address)
	if err != nil || parsed.Host != address || parsed.Hostname() == "" || !isPort(parsed.Port()) {
		problems.Add(field, "it is not a host and a port", "write it like temporal.example.com:7233, without a scheme")
	}
}
