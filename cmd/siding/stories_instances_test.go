package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/daemon"
)

var instanceNames = []string{"a", "b", "c"}

// homeOf returns the home that a story's name for a queue manager stands for, and the queue manager's own name.
// QM@a is one instance, and a plain QM that is replicated is whichever instance is active.
func (s *story) homeOf(name string) (home, manager string) {
	manager, instance, named := strings.Cut(name, "@")
	if !s.replicated[manager] {
		return s.Getenv("SIDING_HOME"), name
	}
	if !named {
		instance = s.awaitActive(manager)
	}
	return s.Getenv(manager + "_" + instance + "_HOME"), manager
}

// awaitActive waits until exactly one instance that is not frozen serves.
func (s *story) awaitActive(manager string) string {
	var active []string
	s.Check(eventually(patience, func() error {
		active = nil
		for _, instance := range instanceNames {
			folder := s.folder(manager + "@" + instance)
			if status, _ := folder.Status(); status == daemon.Running && (s.latest[folder] == nil || !s.latest[folder].frozen) {
				active = append(active, instance)
			}
		}
		if len(active) != 1 {
			return fmt.Errorf("the active instances of %s are %q", manager, active)
		}
		return nil
	}))
	return active[0]
}

// hosts gives each instance a loopback address of its own, so that clients tell them apart as they would real hosts.
func (s *story) hosts(args []string) {
	manager := args[0]
	s.amqpPort([]string{manager})
	var all []string
	for i, instance := range instanceNames {
		host := fmt.Sprint("127.0.0.", i+1)
		s.Setenv(manager+"_"+instance+"_HOST", host)
		all = append(all, host+":"+s.Getenv(manager+"_AMQP"))
	}
	s.Setenv(manager+"_HOSTS", strings.Join(all, ","))
}

func (s *story) hostOf(prefix string) string { return cmp.Or(s.Getenv(prefix+"_HOST"), "127.0.0.1") }

// planInstances gives each instance its home, with the story's cluster key, and its ports.
func (s *story) planInstances(args []string) {
	manager, home := args[0], s.Getenv("SIDING_HOME")
	if s.Getenv(manager+"_INSTANCES") != "" {
		return
	}
	s.Check(os.MkdirAll(home, 0o700))
	_, err := channel.LoadTrust(filepath.Join(home, "cluster.key"), manager) // makes the key if it is missing
	s.Check(err)
	key := s.ReadFile(filepath.Join(home, "cluster.key"))
	var list, connames []string
	for _, instance := range instanceNames {
		prefix, own := manager+"_"+instance, home
		if instance != "a" {
			own = home + "." + instance
			s.Check(os.MkdirAll(own, 0o700))
			s.Check(os.WriteFile(filepath.Join(own, "cluster.key"), []byte(key), 0o600))
		} else if port := s.Getenv(manager + "_PORT"); port != "" {
			s.Setenv(prefix+"_PORT", port)
		}
		if s.Getenv(prefix+"_PORT") == "" {
			s.port([]string{prefix})
		}
		s.Setenv(prefix+"_HOME", own)
		s.Setenv(prefix+"_AT", "127.0.0.1:"+reserveTCPPort(s.tb))
		list, connames = append(list, instance+"="+s.Getenv(prefix+"_AT")), append(connames, s.hostOf(prefix)+"("+s.Getenv(prefix+"_PORT")+")")
	}
	s.Setenv(manager+"_INSTANCES", strings.Join(list, ","))
	s.Setenv(manager+"_ADDR", strings.Join(connames, ","))
	s.replicated[manager] = true
}

func (s *story) instances(args []string) {
	names, flags := splitFlags(args)
	manager, named := names[0], names[1:]
	s.planInstances(names)
	if len(named) == 0 {
		named = instanceNames
	}
	for _, instance := range named {
		name := manager + "@" + instance
		run := []string{"run", name, "--port", s.Getenv(manager + "_" + instance + "_PORT"), "--bind", s.hostOf(manager + "_" + instance)}
		if !slices.Contains(flags, "-stored") {
			run = append(run, "--instance", instance, "--instances", s.Getenv(manager+"_INSTANCES"))
		}
		for _, flag := range flags {
			if flag != "-stored" {
				run = append(run, os.Expand(strings.ReplaceAll(flag, "{}", instance), s.Getenv))
			}
		}
		s.launch(name, s.command(context.Background(), run...))
	}
	for _, instance := range named {
		s.Check(s.daemon(manager + "@" + instance).awaitServing())
	}
	if len(names) == 1 {
		s.inSync(names)
	}
}

func (s *story) inSync(args []string) {
	s.Check(eventually(patience, func() error {
		if o := s.siding("", "instance", "list", args[0]); o.err != nil || !strings.Contains(o.stdout, "3/3 in sync") {
			return errors.New(o.stdout + o.stderr)
		}
		return nil
	}))
	s.active(args)
}

func (s *story) active(args []string) {
	active := s.awaitActive(args[0])
	if len(args) > 1 && args[1] != active {
		s.cli([]string{"instance", "handover", args[0], args[1]})
		active = s.awaitActive(args[0])
	}
	others := slices.DeleteFunc(slices.Clone(instanceNames), func(name string) bool { return name == active })
	s.Setenv("ACTIVE", active)
	s.Setenv("REPLICA", others[0])
	s.Setenv("OTHER", others[1])
}

func (s *story) cli(args []string) { s.report(s.siding("", args...)) }
