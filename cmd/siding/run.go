package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr/daemon"
)

func runCommand() *cobra.Command {
	var opts daemon.Options
	format := textLog
	cmd := &cobra.Command{
		Use:   "run QM",
		Short: "Run a queue manager in the foreground, creating it on first use",
		Long: `Run a queue manager in the foreground, creating it on first use.

It logs to stderr. SIGTERM, Ctrl-C or "siding stop" ends it cleanly.

With --instance and --instances it runs one of the three or five instances of a
replicated queue manager. Those two are stored, and need not be given again.

Each flag can come from the environment: --log-format from $SIDING_RUN_LOG_FORMAT,
and so on. Several --mqsc files then have colons between them.`,
		Example: "  siding run QM1 --port 1414 --mqsc qm1.mqsc\n  siding run QM1 --instance a --instances a=host1:9414,b=host2:9414,c=host3:9414",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flagsFromEnvironment(cmd.Flags(), os.Environ()); err != nil {
				return err
			}
			if cmd.Flags().Changed("admin") && opts.AdminPasswordFile == "" {
				return errors.New("--admin needs --admin-password-file FILE")
			}
			if opts.Port < 0 || opts.Port > 65535 {
				return fmt.Errorf("--port %d is not a port; use 1 to 65535", opts.Port)
			}
			if cmd.Flags().Changed("http") && (opts.HTTP < 1 || opts.HTTP > 65535) {
				return fmt.Errorf("--http %d is not a port; use 1 to 65535", opts.HTTP)
			}
			if opts.HTTPPlaintext && opts.HTTP == 0 {
				return errors.New("--http-plaintext needs --http PORT")
			}
			if _, err := netip.ParseAddr(opts.Bind); err != nil {
				return fmt.Errorf("--bind %q is not an IP address; use one of this host's, or 0.0.0.0 for all", opts.Bind)
			}
			for _, name := range []string{"instance", "instances", "instance-bind"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
				}
			}
			opts.Release = buildVersion()
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			opts.Log = format.logger(cmd.ErrOrStderr()).With("qmgr", folder.Name())
			slog.SetDefault(opts.Log) // for the libraries that write to package log
			fitContainer(memlimit.FromCgroup, opts.Log)
			paceCollector()
			spareThreads()
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			if err = folder.Run(ctx, opts); err != nil && format == jsonLog {
				opts.Log.Error("queue manager failed", "cause", err)
				return exitCode(1)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&opts.Port, "port", 0, "listen for channels on port `N`, UDP and TCP (default: the started listeners, else the CLUSRCVR's port)")
	flags.StringVar(&opts.Bind, "bind", "127.0.0.1", "the IP address `ADDR` of every listener that names none")
	flags.StringArrayVar(&opts.MQSC, "mqsc", nil, "apply the MQSC in `FILE` at start-up if it is new or has changed; may be repeated")
	flags.StringVar(&opts.BrokerXML, "broker-xml", "", "apply the Artemis broker.xml in `FILE` at start-up, before any --mqsc, if it is new or has changed")
	flags.IntVar(&opts.HTTP, "http", 0, "serve the REST API on TCP port `PORT`, with TLS if the queue manager has a certificate")
	flags.BoolVar(&opts.AMQPPlaintext, "amqp-plaintext", false, "open AMQP channels that have no TLS even to other hosts; passwords then cross the network unencrypted")
	flags.BoolVar(&opts.HTTPPlaintext, "http-plaintext", false, "serve --http without TLS, even to other hosts; passwords then cross the network unencrypted")
	flags.BoolVar(&opts.Isolated, "isolated", false, "open no network port and dial nobody")
	flags.StringVar(&opts.Instance, "instance", "", "run the instance `NAME` of a replicated queue manager")
	flags.StringVar(&opts.Instances, "instances", "", "all its instances and their TCP addresses, as a `LIST` such as a=host1:9414,b=host2:9414,c=host3:9414")
	flags.StringVar(&opts.InstanceBind, "instance-bind", "", "listen for the other instances at `HOST:PORT` (default: its own address in --instances)")
	flags.StringVar(&opts.TLSDir, "tls-dir", "", "read the certificates from `DIR` (default: tls in the queue manager's folder)")
	flags.StringVar(&opts.AdminPasswordFile, "admin-password-file", "", "if there is no admin, add one with the password in `FILE`")
	flags.StringVar(&opts.Admin, "admin", "admin", "the `NAME` of that admin")
	flags.Var(&format, "log-format", "write the log as `text|json`")
	return cmd
}
