package commandtarget

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/belfry/belfry/trigger"
)

// Load reads a commands file: a YAML mapping from each command's name to its settings. The error
// has the line and the field of everything that is wrong.
func Load(path string) ([]*Command, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(shell); err != nil {
		return nil, fmt.Errorf("commands need %s, which ends them if the worker dies: %w", shell, err)
	}
	d, root, err := parse(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var commands []*Command
	for _, entry := range d.members(root) {
		commands = append(commands, d.command(entry, folder))
	}
	if len(d.problems) > 0 {
		return nil, fmt.Errorf("%s: %w", path, errors.Join(d.problems...))
	}
	return commands, nil
}

func (d *document) command(entry value, folder string) *Command {
	c := &Command{Name: entry.key, dir: folder}
	before := len(d.problems)
	if !trigger.IsOfferName(c.Name) {
		d.refuse(entry, "it is not a name for a command; %s", trigger.OfferNameRule)
	}
	env, listed := map[string]string{"PATH": cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")}, map[string]string{}
	argv := value{path: entry.path + ".argv", line: entry.line}
	for _, field := range d.members(entry) {
		switch {
		case !slices.Contains([]string{"argv", "env", "dir", "user", "projects"}, field.key):
			d.refuse(field, "it is not a field of a command; use argv, env, dir, user or projects")
		case field.node == nil:
		case field.key == "argv":
			argv, c.argv = field, d.texts(field)
		case field.key == "env":
			listed = d.variables(field)
		case field.key == "dir":
			c.dir = under(folder, d.text(field))
			if info, err := os.Stat(c.dir); err != nil || !info.IsDir() {
				d.refuse(field, "there is no folder %s", c.dir)
			}
		case field.key == "user":
			var err error
			if c.account, err = lookUpUser(d.text(field), env); err != nil {
				d.refuse(field, "%v", err)
			}
		case field.key == "projects":
			known := len(d.problems)
			if c.Projects = d.texts(field); len(c.Projects) == 0 && len(d.problems) == known {
				d.refuse(field, "it is empty; list a project, or leave it out for the project default")
			}
		}
	}
	maps.Copy(env, listed)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.env = append(c.env, name+"="+env[name])
		c.secrets.AddVariable(name, env[name])
	}

	switch {
	case len(d.problems) > before:
	case len(c.argv) == 0:
		d.refuse(argv, "it is required; write it like [/usr/local/bin/report, --all]")
	default:
		if c.path = findProgram(c.argv[0], c.dir, env["PATH"]); c.path == "" {
			d.refuse(argv, "its first item is not a program that can be run; check its path and mode, and give each argument an item of its own")
		}
	}
	return c
}

func (d *document) variables(v value) map[string]string {
	variables := map[string]string{}
	for _, variable := range d.members(v) {
		if variable.key == "" || strings.Contains(variable.key, "=") {
			d.refuse(value{path: v.path, line: variable.line}, "a name is empty or holds =; write it as NAME: value")
			continue
		}
		variables[variable.key] = d.text(variable)
	}
	return variables
}

func under(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// findProgram looks as a shell would in dir with that PATH. It returns "" if there is none.
func findProgram(name, dir, searchPath string) string {
	folders := filepath.SplitList(searchPath)
	if strings.Contains(name, "/") {
		folders = []string{dir}
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(under(under(dir, folder), name)); err == nil {
			return path
		}
	}
	return ""
}

// lookUpUser takes a name or a uid, and adds to env what a login would. It returns nil for the
// worker's own user.
func lookUpUser(name string, env map[string]string) (*syscall.Credential, error) {
	account, err := user.Lookup(name)
	if err != nil {
		if account, err = user.LookupId(name); err != nil {
			return nil, fmt.Errorf("there is no user %q", name)
		}
	}
	env["HOME"], env["USER"], env["LOGNAME"] = account.HomeDir, account.Username, account.Username
	if account.Uid == strconv.Itoa(os.Geteuid()) {
		return nil, nil
	}
	if os.Geteuid() != 0 {
		return nil, fmt.Errorf("only a worker that runs as root can run a command as %q", name)
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, nil
}
