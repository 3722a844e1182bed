package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// completionTimeout keeps a queue manager that does not answer from freezing the shell.
const completionTimeout = 2 * time.Second

// addCompletion has the shell complete each operand and each flag's value by
// the word that stands for it in the help, so a new command needs nothing more.
func addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		addCompletion(child)
	}
	if cmd.HasSubCommands() {
		return
	}
	words := operandWords(cmd.Use)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if strings.HasSuffix(cmd.Use, "...") {
			return complete(words[min(len(args), len(words)-1)])(cmd, args, typed)
		}
		if len(args) >= len(words) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(words[len(args)])(cmd, args, typed)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if word, _ := pflag.UnquoteUsage(flag); flag.NoOptDefVal == "" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete(word)) // a flag may have brought its own
		}
	})
}

// operandWords returns the operands of a usage line, without its flags and their values.
func operandWords(use string) (words []string) {
	inFlag := false
	for _, word := range strings.Fields(use)[1:] {
		inFlag = inFlag || strings.HasPrefix(word, "[-")
		if !inFlag && !strings.HasPrefix(word, "-") {
			words = append(words, strings.Trim(word, "[]."))
		}
		inFlag = inFlag && !strings.Contains(word, "]")
	}
	return words
}

func complete(word string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var names []string
		switch {
		case word == "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case word == "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case strings.Contains(word, "|"):
			names = strings.Split(word, "|")
		case word == "REASON":
			names = qmgr.ReasonNames()
		case word == "QM":
			folders, _ := daemon.List() // a failure only means fewer names, and the command will report it
			for _, folder := range folders {
				names = append(names, folder.Name())
			}
		case len(args) > 0:
			names = liveNames(cmd.Context(), args[0], lookups[word])
		}
		// The SYSTEM objects would hide the user's own, so they wait until an S is typed.
		names = slices.DeleteFunc(names, func(name string) bool {
			return name == "" || !strings.HasPrefix(name, typed) || typed == "" && strings.HasPrefix(name, "SYSTEM.")
		})
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

// lookups has the commands that list the names for each word.
var lookups = map[string][]string{
	"QUEUE":    {"DISPLAY QLOCAL(*)", "DISPLAY QALIAS(*)"},
	"ADDRESS":  {"DISPLAY QLOCAL(*) ADDRESS", "DISPLAY QALIAS(*)", "DISPLAY QREMOTE(*)", "DISPLAY QCLUSTER(*) ADDRESS"},
	"INSTANCE": {"DISPLAY QMSTATUS TYPE(NATIVEHA)"},
	"MEMBER":   {"DISPLAY CLUSQMGR(*)"},
}

// liveNames asks a queue manager of this home. It dials no URL, since that could need a password.
func liveNames(ctx context.Context, manager string, commands []string) (names []string) {
	folder, err := daemon.Locate(manager)
	if err != nil || commands == nil {
		return nil
	}
	socket, err := folder.DialAdmin()
	if err != nil {
		return nil
	}
	client := admin.NewClient(socket)
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	for _, command := range commands {
		_, _ = client.Execute(ctx, command, func(message mqsc.Message) error {
			for i, field := range message.Record {
				// A record begins with its name. The names of cluster queues come from peers.
				if (i == 0 || field.Name == "ADDRESS") && !strings.ContainsFunc(field.Value, unsafeInShell) {
					names = append(names, field.Value)
				}
			}
			return nil
		})
	}
	return names
}

// unsafeInShell reports whether a character would need quoting. Bash expands the words that it is offered.
func unsafeInShell(r rune) bool {
	safe := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._/%-", r)
	return !safe
}
