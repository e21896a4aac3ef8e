package dev

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// folder is where `belfry dev` keeps everything. Only its owner can read the files in it.
type folder string

func openFolder(path string) (folder, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(path, 0o700); err == nil {
			// The folder holds keys, and is often made inside a repository.
			err = folder(path).write(".gitignore", "*\n")
		}
	}
	return folder(path), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// write replaces a file whole, so that neither a reader nor a crash finds half of it.
func (f folder) write(name, text string) error {
	draft := f.path(name + ".new")
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.path(name))
}

// remember fills an empty value from a file, which it makes the first time.
func (f folder) remember(name string, value *string, create func() string) error {
	if *value != "" {
		return nil
	}
	kept, err := os.ReadFile(f.path(name))
	if *value = strings.TrimSpace(string(kept)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	*value = create()
	return f.write(name, *value+"\n")
}

func newAdminKey() string { return "dev_" + rand.Text() + rand.Text() }

// writeEnv writes NAME=value lines that a shell can read.
func (f folder) writeEnv(env [][2]string) error {
	var text strings.Builder
	for _, pair := range env {
		text.WriteString(pair[0] + "=" + shellQuote(pair[1]) + "\n")
	}
	return f.write("env", text.String())
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./?-]*$`)

func shellQuote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
