package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/daemon"
)

func userCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "user",
		Short: "Manage the users who may connect over the network",
		Long: `Manages a queue manager's users, whether or not it is running. A password comes
from a prompt, or from the first line of standard input if that is not a terminal.
An admin may do anything; others need rights from SET AUTHREC.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(
		addUserCommand(), listUsersCommand(),
		changeUserCommand(qmgr.SetPassword, "QM NAME", "Change a password, and end the connections that gave the old one", "has a new password"),
		changeUserCommand(qmgr.RemoveUser, "QM NAME", "Remove a user, and end its connections", "removed; its AUTHREC records stay"),
		changeUserCommand(qmgr.JoinGroups, "QM NAME GROUP", "Put a user in a group", "has joined the group"),
		changeUserCommand(qmgr.LeaveGroups, "QM NAME GROUP", "Take a user out of a group", "has left the group"),
	)
	return group
}

func addUserCommand() *cobra.Command {
	change, noPassword := qmgr.UserChange{Action: qmgr.AddUser}, false
	var tlsFiles remote.Options
	cmd := &cobra.Command{
		Use:   "add QM NAME",
		Short: "Add a user",
		Args:  operands(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			change.Name = args[1]
			return changeUser(cmd, args[0], tlsFiles, change, !noPassword, "added")
		},
	}
	cmd.Flags().BoolVar(&change.Admin, "admin", false, "let the user do anything")
	cmd.Flags().StringArrayVar(&change.Groups, "group", nil, "put the user in this `GROUP`; may be repeated")
	cmd.Flags().BoolVar(&noPassword, "no-password", false, "for a user that only a certificate or an MCAUSER names")
	return withURL(cmd, &tlsFiles)
}

func changeUserCommand(action qmgr.UserAction, usage, short, done string) *cobra.Command {
	var tlsFiles remote.Options
	return withURL(&cobra.Command{
		Use:   string(action) + " " + usage,
		Short: short,
		Args:  operands(len(strings.Fields(usage))),
		RunE: func(cmd *cobra.Command, args []string) error {
			change := qmgr.UserChange{Action: action, Name: args[1], Groups: args[2:]}
			return changeUser(cmd, args[0], tlsFiles, change, action == qmgr.SetPassword, done)
		},
	}, &tlsFiles)
}

func withURL(cmd *cobra.Command, tlsFiles *remote.Options) *cobra.Command {
	cmd.Long = cmd.Short + ". By URL, that needs an admin."
	addRemoteFlags(cmd, tlsFiles, "http")
	return cmd
}

// userKeeper makes a change, unless it is nil, and returns the users.
type userKeeper interface {
	Users(context.Context, *qmgr.UserChange) ([]qmgr.User, error)
}

// findUsers reaches a queue manager by name or by URL. It fails if there is none, so that nobody types a new password in vain.
func findUsers(ctx context.Context, target string, tlsFiles remote.Options) (userKeeper, error) {
	endpoints, err := tlsFiles.Resolve(target, "http")
	if err != nil {
		return nil, err
	}
	if endpoints != nil {
		return endpoints.DialActive(ctx)
	}
	folder, err := daemon.Locate(target)
	if err == nil {
		_, err = folder.Status()
	}
	return folder, err
}

func changeUser(cmd *cobra.Command, target string, tlsFiles remote.Options, change qmgr.UserChange, withPassword bool, done string) error {
	keeper, err := findUsers(cmd.Context(), target, tlsFiles)
	if err != nil {
		return err
	}
	if withPassword {
		if change.Password, err = newPassword(); err != nil {
			return err
		}
	}
	if _, err := keeper.Users(cmd.Context(), &change); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "User %s %s.\n", change.Name, done)
	return err
}

// passwordLineBytes is more than any password, so the queue manager refuses one that was cut here.
const passwordLineBytes = 4096

func newPassword() (password string, err error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		password, err = askTwice()
	} else {
		password, err = bufio.NewReader(io.LimitReader(os.Stdin, passwordLineBytes)).ReadString('\n')
		password = strings.TrimSuffix(strings.TrimSuffix(password, "\n"), "\r")
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	case password == "":
		return "", errors.New("the password is empty; type one, or give it as the first line of standard input")
	case !utf8.ValidString(password):
		return "", errors.New("the password is not UTF-8 text")
	}
	return password, nil
}

// askTwice uses raw mode, where Ctrl-C is a key, so that the terminal's echo is always restored.
func askTwice() (string, error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	var typed [2]string
	for i, prompt := range []string{"New password: ", "Again: "} {
		if typed[i], err = screen.ReadPassword(prompt); err != nil {
			return "", errors.New("no password was typed; nothing has changed")
		}
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ; nothing has changed")
	}
	return typed[0], nil
}

func listUsersCommand() *cobra.Command {
	var tlsFiles remote.Options
	return withURL(&cobra.Command{
		Use:   "list QM",
		Short: "List the users and their groups",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keeper, err := findUsers(cmd.Context(), args[0], tlsFiles)
			if err != nil {
				return err
			}
			users, err := keeper.Users(cmd.Context(), nil)
			if err != nil {
				return err
			}
			table, yesNo := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0), map[bool]string{true: "YES", false: "NO"}
			for _, u := range users {
				// Flush reports a failed write.
				_, _ = fmt.Fprintf(table, "USER(%s)\tADMIN(%s)\tPASSWORD(%s)\tGROUPS(%s)\n", u.Name, yesNo[u.Admin], yesNo[u.HasPassword], strings.Join(u.Groups, ","))
			}
			return table.Flush()
		},
	}, &tlsFiles)
}
