// Package migrations holds the schema, as goose migrations.
package migrations

import "embed"

// Files are the migrations, built into the binaries.
//
//go:embed *.sql
var Files embed.FS
