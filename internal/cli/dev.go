package cli

import (
	"context"
	"log/slog"

	"github.com/belfry/belfry/internal/command"
	"github.com/belfry/belfry/internal/dev"
)

type devCommand struct {
	Data         string     `default:".belfry" placeholder:"DIR" help:"Where the data and the env file are kept. Default: ${default}."`
	Listen       string     `env:"BELFRY_LISTEN" default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where the API is served; loopback only. Default: ${default}."`
	Demo         bool       `help:"Add a workflow and a schedule, and print their runs."`
	DatabaseURL  string     `env:"BELFRY_DATABASE_URL" placeholder:"URL" help:"Use this Postgres instead of a private one."`
	AdminKey     string     `env:"BELFRY_ADMIN_KEY" placeholder:"KEY" help:"Default: one that is made once and kept in DIR."`
	SecretKey    string     `env:"BELFRY_SECRET_KEY" placeholder:"KEYS" help:"Default: one that is made once and kept in DIR."`
	EgressAllow  string     `env:"BELFRY_EGRESS_ALLOW" placeholder:"LIST" help:"Private CIDRs and host names that workflows may be at, besides loopback."`
	CommandsFile string     `env:"BELFRY_COMMANDS_FILE" placeholder:"FILE" help:"The programs that workflows may run, in YAML or JSON."`
	LogLevel     slog.Level `env:"BELFRY_LOG_LEVEL" default:"warn" help:"debug, info, warn or error."`
}

// Run runs until it is interrupted.
func (c *devCommand) Run(ctx context.Context, out command.Streams) error {
	return dev.Run(ctx, dev.Config(*c), out)
}
