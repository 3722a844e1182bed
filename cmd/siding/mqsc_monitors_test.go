package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A shop is a cluster of two, with the binary linked under IBM MQ's names. On
// QM1, ORDERS holds three messages and the channel TO.QM2 is running.
type shop struct {
	*testing.T
	bin, home string
}

func openShop(t *testing.T) shop {
	s := shop{t, t.TempDir(), t.TempDir()}
	for _, name := range []string{"siding", "runmqsc", "dspmq"} {
		s.must(os.Symlink(sidingBinary(t), filepath.Join(s.bin, name)))
	}
	ports := map[string]int{"QM1": reservePort(t), "QM2": reservePort(t)}
	channel := func(kind, to string) string {
		return fmt.Sprintf("DEF CHL(TO.%s) CHLTYPE(%s) CLUSTER(C) CONNAME('127.0.0.1(%d)')\n", to, kind, ports[to])
	}
	for name := range ports {
		d, err := launch(name, s.command("", "siding run "+name))
		s.must(err)
		t.Cleanup(func() { s.must(d.terminate()) })
		s.must(d.awaitServing())
	}
	s.run(0, channel("CLUSRCVR", "QM2")+"ALTER QMGR REPOS(C)", "runmqsc QM2")
	s.run(0, channel("CLUSRCVR", "QM1")+channel("CLUSSDR", "QM2")+
		"DEF QL(ORDERS) CLUSTER(C) MAXDEPTH(77)\nDEF QL(A.NAME.THAT.FILLS.A.COLUMN.30)\nDEF LISTENER(L) TRPTYPE(TCP) PORT(1)", "runmqsc QM1")
	s.run(0, "1\n2\n3\n", "siding put QM1 ORDERS")
	s.must(eventually(patience, func() error {
		return s.command("DIS CHS(TO.QM2) WHERE(STATUS EQ RUNNING)", "runmqsc QM1").Run()
	}))
	return s
}

func (s shop) must(err error) {
	if err != nil {
		s.Helper()
		s.Fatal(err)
	}
}

// command takes a line that may start with settings of variables.
func (s shop) command(input, line string) *exec.Cmd {
	words, env := strings.Fields(line), []string{"SIDING_HOME=" + s.home, "MQPROMPT=", "AMQ_DIAGNOSTIC_MSG_SEVERITY="}
	for ; strings.Contains(words[0], "="); words = words[1:] {
		env = append(env, words[0])
	}
	cmd := exec.Command(filepath.Join(s.bin, words[0]), words[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	return cmd
}

// run demands an exit code, and returns the lines of standard output.
func (s shop) run(exit int, input, line string) []string {
	s.Helper()
	cmd := s.command(input, line)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != exit {
		s.Fatalf("%s: got %v, want exit %d\n%s", line, err, exit, out)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

// grep returns, for each line that matches, the pattern's groups with blanks between.
func grep(lines []string, pattern string) []string {
	var found []string
	re := regexp.MustCompile(pattern)
	for _, line := range lines {
		if groups := re.FindStringSubmatch(line); groups != nil {
			found = append(found, strings.Join(groups[1:], " "))
		}
	}
	return found
}

func (s shop) has(found []string, wanted ...string) {
	s.Helper()
	for _, want := range wanted {
		if !slices.Contains(found, want) {
			s.Errorf("no %q in %q", want, found)
		}
	}
}

func (s shop) is(found []string, want ...string) {
	s.Helper()
	if !slices.Equal(found, want) {
		s.Errorf("got %q, want %q", found, want)
	}
}

// facts reads records that start at a header, and returns "NAME KEY(value)" for each item that items finds.
func facts(lines []string, header string, items func(line string) []string) []string {
	var found []string
	name, inRecord, isHeader := "", false, regexp.MustCompile(header)
	for _, line := range lines {
		if isHeader.MatchString(line) || !strings.HasPrefix(line, "   ") {
			name, inRecord = "", isHeader.MatchString(line)
			continue
		}
		for _, item := range items(line) {
			if _, value, ok := strings.Cut(strings.TrimSuffix(item, ")"), "("); ok && name == "" {
				name = value
			} else if inRecord {
				found = append(found, name+" "+item)
			}
		}
	}
	return found
}

func anyItems(line string) []string {
	return regexp.MustCompile(`[A-Z]+\([^)]*\)+`).FindAllString(line, -1)
}

// Each program is given the commands that it sends, and the output is read by the rules that it relies on.
func TestProgramsThatReadRunmqsc(t *testing.T) {
	opened := openShop(t)
	for name, program := range map[string]func(shop){
		"Checkmk": checkmk, "Xymon": xymon, "Zabbix": zabbix, "Nagios": nagios, "Ansible": ansible, "community Ansible": communityAnsible,
		"Helm": helm, "Perl": perlMonitor, "line numbers": byLineNumber, "filters": filterScripts, "Chef": chef,
	} {
		t.Run(name, func(t *testing.T) { program(shop{t, opened.bin, opened.home}) })
	}
}

func checkmk(s shop) {
	lines := s.run(0, "display channel(*) xmitq\ndisplay chstatus(*) monitor\n"+
		"display qlocal(*) maxdepth maxmsgl crdate crtime altdate alttime monq\ndisplay qstatus(*) monitor ipprocs opprocs\n", "runmqsc -e QM1")
	second := regexp.MustCompile(`^ [A-Z0-9]+\(`)
	found := facts(lines[:len(lines)-1], `^AMQ\d+\w?: `, func(line string) []string {
		line = strings.TrimSpace(line)
		if len(line) > 39 && second.MatchString(line[39:]) {
			return []string{strings.TrimSpace(line[:40]), line[40:]}
		}
		return []string{line}
	})
	s.has(found, "TO.QM2 CHLTYPE(CLUSSDR)", "TO.QM2 STATUS(RUNNING)", "ORDERS MAXDEPTH(77)", "ORDERS MAXMSGL(4194304)", "ORDERS MONQ(QMGR)",
		"ORDERS CURDEPTH(3)", "ORDERS IPPROCS(0)", "ORDERS OPPROCS(0)", "ORDERS LGETDATE( )", "A.NAME.THAT.FILLS.A.COLUMN.30 TYPE(QLOCAL)")
	s.is(grep(found, `^ORDERS (\w+)\(\d{4}-\d\d-\d\d\)$`), "ALTDATE", "CRDATE", "LPUTDATE")
	s.is(grep(found, `^ORDERS (\w+)\(\d\d\.\d\d\.\d\d\)$`), "ALTTIME", "CRTIME", "LPUTTIME")

	s.is(grep(s.run(0, "", "dspmq -n"), `^QMNAME\((\w+)\) +STATUS\((.*)\)$`), "QM1 RUNNING", "QM2 RUNNING")
	lines = s.run(0, "", "dspmq -o all -x -n")
	s.is(grep(lines, `^QMNAME\((\w+)\) +STATUS\(RUNNING\) DEFAULT\(NO\) STANDBY\(NOT PERMITTED\) INSTNAME\(\w+\) INSTPATH\(.+\) INSTVER\([^()]+\)$`), "QM1", "QM2")
	s.is(grep(lines, `^ +INSTANCE\(.+\) MODE\((\w+)\)$`), "ACTIVE", "ACTIVE")
}

func xymon(s shop) {
	lines := s.run(0, "dis ql(*) curdepth\ndis chs(*)\nend\n", "AMQ_DIAGNOSTIC_MSG_SEVERITY=0 runmqsc QM1")
	s.is(grep(lines, `^Starting MQSC for queue manager (.+)\.$`), "QM1")
	s.has(facts(lines, `^AMQ8409:`, anyItems), "ORDERS CURDEPTH(3)")
	s.has(facts(lines, `^AMQ8417:`, anyItems), "TO.QM2 STATUS(RUNNING)")
	lines = s.run(0, "dis qstatus(*) curdepth msgage\n", "AMQ_DIAGNOSTIC_MSG_SEVERITY=0 runmqsc QM1")
	s.has(facts(lines, `^AMQ8450:`, anyItems), "ORDERS CURDEPTH(3)", "SYSTEM.DEAD.LETTER.QUEUE MSGAGE(0)")
}

func zabbix(s shop) {
	firstValue := func(command, word string) []string {
		lines := slices.DeleteFunc(s.run(0, command, "runmqsc QM1"), func(line string) bool { return !strings.Contains(line, word) })
		return grep(lines, `^[^(]*\(([^)]*)\)`)
	}
	s.is(firstValue("dis q('ORDERS') curdepth", "CURDEPTH"), "3")
	s.is(firstValue("display chstatus('TO.QM2') status", "STATUS"), "RUNNING")
	s.has(firstValue("dis ql(*)", "QUEUE"), "ORDERS")
	s.has(firstValue("display channel(*)", "CHANNEL"), "TO.QM1", "TO.QM2")
}

func nagios(s shop) {
	s.is(grep(s.run(0, "display QMGR MONQ", "runmqsc QM1"), `MONQ\((\w+)\)`), "OFF")
	s.has(grep(s.run(0, "display qstatus(*) TYPE(QUEUE)", "runmqsc QM1"), `QUEUE\((\S+)\) +TYPE\(QUEUE\)`), "ORDERS", "A.NAME.THAT.FILLS.A.COLUMN.30")
	s.is(grep(s.run(0, "display qstatus(SYSTEM.DEAD.LETTER.QUEUE) MSGAGE", "runmqsc QM1"), `MSGAGE\((.*?)\)`), "0")
}

func (s shop) file(script string) string {
	path := filepath.Join(s.TempDir(), "script.mqsc")
	s.must(os.WriteFile(path, []byte(script), 0o600))
	return path
}

func ansible(s shop) {
	s.has(grep(s.run(0, "", "runmqsc QM2 -f "+s.file("DEFINE QLOCAL(FROM.ANSIBLE)")), `^(AMQ\w+):`), "AMQ8006I")
	s.is(grep(s.run(0, "", "dspmq -m QM1"), `(Running)`), "Running")
	s.run(72, "", "dspmq -m ABSENT")
}

func communityAnsible(s shop) {
	lines := s.run(0, "DISPLAY QUEUE(*)\nDISPLAY CHANNEL(*)\nDISPLAY LISTENER(*)\n", "runmqsc QM1")
	s.has(grep(lines, `QUEUE\((\S+)\) +TYPE\((\w+)\)`), "ORDERS QLOCAL")
	s.has(grep(lines, `CHANNEL\((\S+)\) +CHLTYPE\((\w+)\)`), "TO.QM1 CLUSRCVR", "TO.QM2 CLUSSDR")
	s.has(grep(lines, `^   LISTENER\((\S+)\)`), "L")
	lines = s.run(0, "DISPLAY QUEUE(ORDERS)\nDISPLAY CHANNEL(TO.QM2)\nDISPLAY LISTENER(L)\n", "runmqsc -e QM1")
	s.has(facts(lines, `^AMQ`, func(line string) []string {
		return grep(regexp.MustCompile(`   [A-Z]+\([^)]*\)`).FindAllString(line, -1), `   (.*)`)
	}), "ORDERS MAXDEPTH(77)", "ORDERS DESCR( )", "TO.QM2 CLUSTER(C)", "L PORT(1)")
	s.is(grep(s.run(0, "", "dspmq"), `QMNAME\((\w+)\) +STATUS\((.*)\)`), "QM1 Running", "QM2 Running")
}

func helm(s shop) {
	good := s.file("DEFINE QLOCAL(FROM.HELM)")
	s.has(s.run(0, "", "runmqsc -e -v -f "+good+" QM2"), "No commands have a syntax error.")
	s.has(s.run(0, "", "runmqsc -e -f "+good+" QM2"), "No commands have a syntax error.")
	s.has(s.run(10, "", "runmqsc -e -v -f "+s.file("DEFINE QLOCAL")+" QM2"), "One command has a syntax error.")
	s.is(grep(s.run(20, "", "runmqsc -e -f "+good+" ABSENT"), `^(AMQ\w+)`), "AMQ8118E")
}

// It keeps one pipe open, and sends PING QMGR to learn where each reply ends.
func perlMonitor(s shop) {
	cmd := s.command("", "AMQ_DIAGNOSTIC_MSG_SEVERITY=0 runmqsc -e QM1")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	s.must(errors.Join(inErr, outErr, cmd.Start()))
	report := bufio.NewScanner(out)
	ask := func(command string) (lines []string) {
		_, err := io.WriteString(in, command+"\nping qmgr\n")
		s.must(err)
		for report.Scan() && !strings.HasPrefix(report.Text(), "AMQ8415:") {
			lines = append(lines, report.Text())
		}
		return lines
	}
	s.has(facts(ask("display qlocal(*) all where ( usage eq xmitq)"), `^AMQ8409:`, anyItems), "SYSTEM.CLUSTER.TRANSMIT.QUEUE USAGE(XMITQ)")
	for command, id := range map[string]string{
		"display channel(TO.QM2) all": "8414", "display chstatus(TO.QM2) all": "8417", "display chstatus(NONE) all": "8420",
		"display qstatus(ORDERS) all": "8450", "display qlocal(NONE) all": "8147", "display qlocal(*) all where ( usage gt xmitq)": "8569",
	} {
		s.has(grep(ask(command), `^AMQ(\d{4}):`), id)
	}
	s.must(in.Close())
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 10 {
		s.Errorf("got %v, want exit 10", err)
	}
}

func byLineNumber(s shop) {
	lines := s.run(0, "DISPLAY QLOCAL(ORDERS) CURDEPTH\n", "runmqsc QM1")
	s.is(grep(lines[6:], `^ *(\w+)`), "QUEUE", "CURDEPTH", "One", "No", "All")
	s.is(grep(lines[7:8], `^ +CURDEPTH\((\d+)\)`), "3")
}

func filterScripts(s shop) {
	s.is(grep(s.run(0, "DIS QL (*) WHERE (CLUSTER NE '')", "runmqsc QM1"), `QUEUE\((\S+)\)`), "ORDERS")
	s.has(grep(s.run(0, "dis ql(*) where(curdepth gt 0)", "runmqsc QM1"), `^   QUEUE\((\S+)\)|CURDEPTH\((\d+)\)`), "ORDERS ", " 3")
	s.run(0, fmt.Sprintf("DEF CHL(IDLE) CHLTYPE(CLUSSDR) CONNAME('127.0.0.1(%d)') CLUSTER(NONE)\nSTOP CHANNEL(IDLE)", reservePort(s)), "runmqsc QM2")
	s.has(grep(s.run(0, "DIS CHS (*) WHERE (STATUS NE RUNNING)", "runmqsc QM2"), `^ +CHANNEL\((\S+)\)`), "IDLE")
}

func chef(s shop) {
	s.run(0, "DEFINE QLOCAL(FROM.CHEF)\n", "runmqsc QM2")
	s.run(10, "DEFINE QLOCAL(FROM.CHEF)\n", "runmqsc QM2")
	s.run(20, "DEFINE QLOCAL(FROM.CHEF)\n", "runmqsc ABSENT")
}
