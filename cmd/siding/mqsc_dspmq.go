package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// The exit codes of dspmq.
const (
	dspmqBadArguments exitCode = 36
	dspmqUnexpected   exitCode = 71
	dspmqBadName      exitCode = 72
)

type dspmqOptions struct {
	manager                     string
	show                        []string
	active, instances, capitals bool
}

var dspmqSections = []string{"status", "default", "standby", "installation", "nativeha", "all"}

func dspmqCommand() *cobra.Command {
	var o dspmqOptions
	cmd := &cobra.Command{
		Use:                   "dspmq [-m QM] [-s] [-o WHAT]... [-a] [-x] [-n]",
		Short:                 "List the queue managers and whether they run",
		DisableFlagsInUseLine: true,
	}
	usage := func(cmd *cobra.Command, err error) error {
		return mqscFailure(cmd, dspmqBadArguments, fmt.Errorf("%w; usage: %s", err, cmd.UseLine()))
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.manager, "manager", "m", "", "only this `QM`")
	status := flags.BoolP("status", "s", false, "the same as -o status")
	flags.StringArrayVarP(&o.show, "show", "o", nil, "`WHAT` to show: "+strings.Join(dspmqSections, ", "))
	flags.BoolVarP(&o.active, "active", "a", false, "only those that run")
	flags.BoolVarP(&o.instances, "instances", "x", false, "add a line for each running instance")
	flags.BoolVarP(&o.capitals, "capitals", "n", false, "write states in capitals")
	cmd.SetFlagErrorFunc(usage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usage(cmd, errors.New("name a queue manager with -m"))
		}
		if *status || len(o.show) == 0 {
			o.show = append(o.show, "status")
		}
		for _, section := range o.show {
			if !slices.Contains(dspmqSections, section) {
				return usage(cmd, fmt.Errorf("-o takes one of %s", strings.Join(dspmqSections, ", ")))
			}
		}
		return o.run(cmd)
	}
	return cmd
}

func (o dspmqOptions) run(cmd *cobra.Command) error {
	folders, failures := daemon.List()
	only := len(folders) == 1
	if cmd.Flags().Changed("manager") {
		folders = slices.DeleteFunc(folders, func(f daemon.Folder) bool { return f.Name() != o.manager })
		if len(folders) == 0 && failures == nil {
			cmd.PrintErr(showMessage(mqsc.Message{ID: "AMQ7048E", Text: "The queue manager name is either not valid or not known."}))
			return dspmqBadName
		}
	}
	for _, folder := range folders {
		status, err := folder.Status()
		if err == nil {
			err = o.print(cmd, folder, status, only)
		}
		if !errors.Is(err, daemon.ErrNotFound) { // deleted since it was listed
			failures = errors.Join(failures, err)
		}
	}
	if failures != nil {
		return mqscFailure(cmd, dspmqUnexpected, failures)
	}
	return nil
}

func (o dspmqOptions) shows(section string) bool {
	return slices.Contains(o.show, section) || slices.Contains(o.show, "all")
}

func (o dspmqOptions) state(keyword, value string) string {
	if o.capitals {
		value = strings.ToUpper(value)
	}
	return keyword + "(" + value + ")"
}

func (o dspmqOptions) print(cmd *cobra.Command, folder daemon.Folder, status daemon.Status, isDefault bool) error {
	running := status == daemon.Running || status == daemon.Starting || status == daemon.Replica
	if o.active && !running {
		return nil
	}
	defaults, standby := "no", "Not applicable"
	if isDefault {
		defaults = "yes"
	}
	if running {
		standby = "Not permitted"
	}
	var instances instanceRecords
	var unanswered error
	if o.shows("nativeha") {
		instances, unanswered = instancesIfRunning(cmd.Context(), folder, status)
	}
	program, programErr := os.Executable()
	host, hostErr := os.Hostname()
	if err := errors.Join(programErr, hostErr); err != nil {
		return err
	}
	// Programs take a value to end at the first closing parenthesis.
	version := strings.Trim(buildVersion(), "()")
	sections := []string{
		o.state("STATUS", string(status)), o.state("DEFAULT", defaults), o.state("STANDBY", standby),
		"INSTNAME(Siding) INSTPATH(" + mqsc.Printable(filepath.Dir(program)) + ") INSTVER(" + version + ")",
		o.groupSection(folder, instances),
	}
	text := fmt.Sprintf("%-57s", "QMNAME("+folder.Name()+")")
	for i, section := range sections {
		// Scripts that read "all" of a queue manager that is not replicated expect its line to end with the installation.
		if name := dspmqSections[i]; slices.Contains(o.show, name) || o.shows(name) && (name != "nativeha" || folder.IsInstance()) {
			text += " " + section
		}
	}
	switch {
	case !o.instances || !running:
	case instances != nil:
		for _, instance := range instances {
			text += "\n" + o.instanceLine(instance)
		}
	case status != daemon.Replica:
		text += "\n    INSTANCE(" + mqsc.Printable(host) + ") " + o.state("MODE", "Active")
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return errors.Join(err, unanswered)
}
