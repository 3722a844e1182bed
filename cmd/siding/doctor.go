package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/output"
	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
)

// The exit codes of siding doctor, besides 0.
const (
	doctorFound     exitCode = 1
	doctorCannotAsk exitCode = 2
)

// finding is a line of doctor --json.
type finding struct {
	Severity    string   `json:"severity"`
	Check       string   `json:"check"`
	Members     []string `json:"members"`
	Explanation string   `json:"explanation"`
	Fix         string   `json:"fix"`
	// ID is blank if the queue manager is of an earlier release.
	ID           string       `json:"id,omitempty"`
	Acknowledged bool         `json:"acknowledged,omitempty"`
	Reason       string       `json:"reason,omitempty"`
	Commands     []fixCommand `json:"commands"`
}

type fixCommand struct {
	Manager string `json:"queueManager"`
	Command string `json:"command"`
}

type doctorOptions struct {
	local, strict, json, all bool
	acknowledge              []string
	reason                   string
	remote                   remote.Options
}

func doctorCommand() *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor QM",
		Short: "Find what is wrong with a cluster, and say how to fix it",
		Long: `Examine a running queue manager and every member of its clusters. Each finding
names the members involved, and the MQSC that fixes it. Nothing is changed but by
--acknowledge.

The exit code is 0 if there is no problem, 1 if there is, and 2 if QM cannot
be asked. A warning is for what may be intended, or will hurt only later.
A finding that has been acknowledged does not count.`,
		Args: operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			findings, examined, err := o.fetchFindings(cmd.Context(), args[0])
			if err != nil {
				cmd.PrintErrln("siding: " + mqsc.Printable(err.Error()))
				return doctorCannotAsk
			}
			return o.printFindings(cmd.OutOrStdout(), findings, examined)
		},
	}
	cmd.Flags().BoolVar(&o.local, "local", false, "dial no other member")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "exit with 1 on a warning too")
	cmd.Flags().BoolVar(&o.json, "json", false, "print one JSON object for each finding")
	cmd.Flags().BoolVar(&o.all, "all", false, "show the acknowledged findings too")
	cmd.Flags().StringSliceVar(&o.acknowledge, "acknowledge", nil, "record on QM that the finding with this `ID` is intended")
	cmd.Flags().StringVar(&o.reason, "reason", "", "with --acknowledge, `TEXT` that says why")
	addRemoteFlags(cmd, &o.remote, "http")
	return cmd
}

func (o *doctorOptions) fetchFindings(ctx context.Context, target string) (findings []finding, examined []string, err error) {
	if o.reason != "" && len(o.acknowledge) == 0 {
		return nil, nil, errors.New("--reason needs --acknowledge ID")
	}
	client, _, err := (&mqscOptions{target: target, manager: target, remote: o.remote, anyInstance: true}).connect(ctx, io.Discard)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = client.Close() }()
	if findings, examined, err = o.examine(ctx, client); err != nil {
		return nil, nil, err
	}
	return findings, examined, o.acknowledgeAmong(ctx, operator{client}, findings)
}

// acknowledgeAmong takes only the ids of present findings, so that a slip of the pen is noticed.
func (o *doctorOptions) acknowledgeAmong(ctx context.Context, on operator, findings []finding) error {
	for _, id := range o.acknowledge {
		if !slices.ContainsFunc(findings, func(f finding) bool { return strings.EqualFold(f.ID, id) }) {
			return fmt.Errorf("no finding has the id %s, so nothing was acknowledged; --json gives each finding's", id)
		}
	}
	for i, f := range findings {
		if !slices.ContainsFunc(o.acknowledge, func(id string) bool { return strings.EqualFold(f.ID, id) }) {
			continue
		}
		if _, _, err := on.run(ctx, fmt.Sprintf("DEFINE HEALTHACK(%s) DESCR(%s) REPLACE", quoted(f.ID), quoted(o.reason))); err != nil {
			return err
		}
		findings[i].Acknowledged, findings[i].Reason, findings[i].Commands = true, o.reason, []fixCommand{}
	}
	return nil
}

func (o *doctorOptions) examine(ctx context.Context, client mqscClient) (findings []finding, examined []string, err error) {
	command, refusal := "DISPLAY HEALTH", ""
	if o.local {
		command += " SCOPE(QMGR)"
	}
	outcome, err := client.Execute(ctx, command, func(m mqsc.Message) error {
		v := map[mqsc.Attr]string{}
		for _, field := range m.Record {
			v[field.Name] = field.Value
		}
		switch members := strings.Split(v["MEMBERS"], ","); {
		case v["TYPE"] == "FINDING" || v["TYPE"] == "ACKNOWLEDGED":
			findings = append(findings, finding{
				Severity: v["SEVERITY"], Check: v["CHECK"], Members: members, Explanation: v["EXPLAIN"], Fix: v["FIX"], Commands: []fixCommand{},
				ID: v["ID"], Acknowledged: v["TYPE"] == "ACKNOWLEDGED", Reason: v["DESCR"],
			})
		case v["TYPE"] == "COMMAND" && len(findings) > 0:
			f := &findings[len(findings)-1]
			f.Commands = append(f.Commands, fixCommand{v["QMNAME"], v["COMMAND"]})
		case v["TYPE"] == "SUMMARY":
			examined = members
		default:
			refusal = strings.Join(append([]string{m.Text}, m.Detail...), " ")
		}
		return nil
	})
	if err == nil && outcome.Reason != 0 {
		err = errors.New(refusal)
	}
	return findings, examined, err
}

func (o *doctorOptions) printFindings(out io.Writer, findings []finding, examined []string) error {
	var report []byte
	problems, warnings, acknowledged := 0, 0, 0
	for _, f := range findings {
		switch {
		case f.Acknowledged:
			acknowledged++
		case f.Severity == "PROBLEM":
			problems++
		default:
			warnings++
		}
		switch {
		case f.Acknowledged && !o.all:
		case o.json:
			report = append(output.AppendJSON(report, f), '\n')
		default:
			report = f.appendText(report)
		}
	}
	if !o.json {
		counts := countOf(problems, "problem") + ", " + countOf(warnings, "warning")
		if acknowledged > 0 {
			counts += fmt.Sprintf(", and %d acknowledged", acknowledged)
		}
		report = fmt.Appendf(report, "Examined %s: %s.\n", mqsc.Printable(strings.Join(examined, ", ")), counts)
	}
	if _, err := out.Write(report); err != nil {
		return err
	}
	if problems > 0 || o.strict && warnings > 0 {
		return doctorFound
	}
	return nil
}

// appendText shows the first commands only, since one mistake may be on thousands of queues.
func (f *finding) appendText(report []byte) []byte {
	const mostCommands = 20
	lines := []string{fmt.Sprintf("%s %s: %s", f.Severity, f.Check, strings.Join(f.Members, ", ")), "  " + f.Explanation, "  Fix: " + f.Fix}
	for i, c := range f.Commands {
		if i == mostCommands {
			lines = append(lines, fmt.Sprintf("    and %d more, which --json lists", len(f.Commands)-i))
			break
		}
		lines = append(lines, "    on "+c.Manager+": "+c.Command)
	}
	switch {
	case f.Acknowledged:
		lines = []string{
			fmt.Sprintf("ACKNOWLEDGED %s: %s", f.Check, strings.Join(f.Members, ", ")), "  " + f.Explanation,
			strings.TrimRight(fmt.Sprintf("  HEALTHACK(%s) %s", f.ID, f.Reason), " "),
		}
	case f.Severity == "WARNING" && f.ID != "":
		lines = append(lines, "  If it is intended, run this again with --acknowledge "+f.ID)
	}
	for _, line := range append(lines, "") {
		report = append(append(report, mqsc.Printable(line)...), '\n')
	}
	return report
}

func countOf(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
