package localetcd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// usablePath matches a path that fits a socket address (104 bytes on macOS, 108 on Linux) and
// means the same inside a URL, a comma list and a shell.
var usablePath = regexp.MustCompile(`^[\w./-]{1,100}$`)

// socketPath lies in dir if it can, and else in a folder named after dir. That one is in /tmp
// rather than $TMPDIR, which may be long and may differ between starts.
func socketPath(dir string) string {
	if path := filepath.Join(dir, "run", "etcd.sock"); usablePath.MatchString(path) {
		return path
	}
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("/tmp/belfry-etcd-%d-%x/etcd.sock", os.Geteuid(), sum[:12])
}

// prepareSocket makes the socket's folder, and refuses one that another account could enter.
// A socket left in it by a killed server is replaced when etcd listens.
func prepareSocket(dir string) (string, error) {
	path := socketPath(dir)
	folder := filepath.Dir(path)
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(folder)
	if err != nil {
		return "", err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Uid) != os.Geteuid() || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return "", fmt.Errorf("%s is not a private folder (yours, with mode 0700): remove it", folder)
	}
	return path, nil
}
