package daemon

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"

	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// instanceSocket is answered as a replica answers, whatever the instance's role, so that a change of role cuts no request short.
const instanceSocket = "instance.sock"

// IsInstance reports whether the folder holds an instance of a replicated queue manager.
func (f Folder) IsInstance() bool { return replica.IsInstance(f.Dir()) }

// DialInstance connects to the socket on which an instance shows its group in MQSC, and takes a request to hand over.
func (f Folder) DialInstance() (net.Conn, error) {
	conn, err := f.dial(instanceSocket)
	if errors.Is(err, ErrNotRunning) && !f.IsInstance() {
		return nil, f.notReplicated()
	}
	return conn, err
}

func (f Folder) notReplicated() error {
	return fmt.Errorf("queue manager %s is not replicated; siding run makes it so, with --instance and --instances", f.name)
}

// refuseInstance keeps a command that opens the store by itself off an instance's copy. That may be out of date, and a change would fork it.
func (f Folder) refuseInstance(instead string) error {
	if !f.IsInstance() {
		return nil
	}
	return fmt.Errorf("this is an instance of the replicated queue manager %s, whose store only its group may open; %s", f.name, instead)
}

const askTheActive = "start the instances, and give the command on the active one"

// replicaConfig checks the options of an instance. It creates nothing.
func (f Folder) replicaConfig(opts Options) (config replica.Config, err error) {
	config = replica.Config{
		QueueManager: f.name, Dir: f.Dir(), KeyFile: f.keyFile(), Self: opts.Instance, Bind: opts.InstanceBind, Release: opts.Release, Log: opts.Log,
		Listeners: replica.Listeners{Bind: opts.bind(), ChannelPort: opts.Port, HTTPPort: opts.HTTP},
	}
	if opts.Isolated {
		return config, errors.New("an instance cannot run --isolated, since it does nothing without the others; to look at its data in isolation, restore a backup in another home")
	}
	if opts.InstanceBind != "" {
		_, port, err := net.SplitHostPort(opts.InstanceBind)
		if number, _ := strconv.ParseUint(port, 10, 64); err != nil || number < 1 || number > 65535 { // what is no number is 0
			return config, fmt.Errorf("--instance-bind %.100q is not HOST:PORT, as in 0.0.0.0:9414", opts.InstanceBind)
		}
	}
	switch {
	case opts.Instance == "" && opts.Instances == "":
		return config, nil
	case opts.Instance == "" || opts.Instances == "":
		return config, errors.New("--instance and --instances go together, as in: --instance a --instances a=host1:9414,b=host2:9414,c=host3:9414")
	}
	if config.Instances, err = replica.ParseInstances(opts.Instances); err != nil {
		return config, fmt.Errorf("--instances: %w", err)
	}
	if _, listed := config.Instances.Find(opts.Instance); !listed {
		return config, fmt.Errorf("--instance %.60q is not in --instances, which has %s", opts.Instance, config.Instances)
	}
	return config, nil
}

// checkSyntax finds now what would otherwise end each instance in turn, as it took over.
func checkSyntax(files []startupFile) error {
	for _, file := range files {
		if err := admin.CheckFile(file.name, file.script); err != nil {
			return err
		}
	}
	return nil
}

// Recovery says what a recovery has done.
type Recovery = replica.Recovery

// Recover makes a stopped instance's copy the queue manager, in a new group or, with alone, as one that is not replicated.
// It is refused while another instance answers.
func (f Folder) Recover(alone bool) (Recovery, error) {
	lock, err := f.lockStopped()
	if err != nil {
		return Recovery{}, err
	}
	defer lock.release()
	if !f.IsInstance() {
		return Recovery{}, f.notReplicated()
	}
	done, err := replica.Recover(replica.Config{QueueManager: f.name, Dir: f.Dir(), KeyFile: f.keyFile(), Log: slog.New(slog.DiscardHandler)}, alone)
	if err != nil {
		return done, err
	}
	return done, f.noteChange("recovered from this instance alone; whatever others committed after entry %d is lost", done.LastIndex)
}
