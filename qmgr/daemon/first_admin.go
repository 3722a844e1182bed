package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// readFirstAdmin returns the user that the options ask for, or nil. It makes the
// checks now that would otherwise end each instance in turn, as it took over.
func readFirstAdmin(opts Options) (*qmgr.UserChange, error) {
	if opts.AdminPasswordFile == "" {
		return nil, nil
	}
	name := cmp.Or(opts.Admin, "admin")
	if err := auth.CheckName(name); err != nil {
		return nil, fmt.Errorf("--admin: %w", err)
	}
	password, err := readPassword(opts.AdminPasswordFile)
	if err != nil {
		return nil, fmt.Errorf("cannot use --admin-password-file %s: %w", opts.AdminPasswordFile, err)
	}
	return &qmgr.UserChange{Action: qmgr.AddUser, Name: name, Password: password, Admin: true}, nil
}

// readPassword takes a file's one line. It refuses what may or may not be part of the password, since a wrong guess locks the admin out.
func readPassword(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), 2*auth.MaxPasswordBytes))
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	switch password := strings.Join(lines, "\n"); {
	case err != nil:
		return "", err
	case password == "":
		return "", errors.New("it is empty")
	case len(password) > auth.MaxPasswordBytes:
		return "", fmt.Errorf("it is longer than a password's limit of %d bytes", auth.MaxPasswordBytes)
	case strings.ContainsAny(password, "\x00"+string(utf8.RuneError)):
		return "", errors.New("it is not UTF-8 text")
	case len(lines) > 1:
		return "", errors.New("it has more than one line, and must hold only the password")
	case password != strings.TrimSpace(password):
		return "", errors.New("the password starts or ends with a blank; remove that")
	default:
		return password, nil
	}
}

// addFirstAdmin does nothing once there is an admin, so that a restart undoes no change of password.
func (p *process) addFirstAdmin() error {
	if p.firstAdmin == nil {
		return nil
	}
	users := p.manager.Users()
	switch {
	case slices.ContainsFunc(users, func(u qmgr.User) bool { return u.Admin }):
		p.log.Info("--admin-password-file is not used, since there is an admin")
	case slices.ContainsFunc(users, func(u qmgr.User) bool { return u.Name == p.firstAdmin.Name }):
		p.log.Warn("no admin is added, since a user who is not one has the name; give another with --admin", "name", p.firstAdmin.Name)
	default:
		return p.manager.ChangeUser(*p.firstAdmin)
	}
	return nil
}
