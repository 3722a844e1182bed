package main

import (
	"bytes"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type probe struct {
	HTTPGet struct{ Path, Port, Scheme string } `yaml:"httpGet"`
}

func (p probe) url() string {
	return strings.ToLower(p.HTTPGet.Scheme) + "://127.0.0.1:" + p.HTTPGet.Port + p.HTTPGet.Path
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Mounts    []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// readStatefulSet returns the manual's container, the name of its headless service, and the files of its ConfigMap.
func readStatefulSet(t *testing.T) (c container, service string, files map[string]string) {
	text, err := os.ReadFile("../../docs/statefulset.yaml")
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		var resource struct {
			Kind string
			Data map[string]string
			Spec struct {
				ServiceName string `yaml:"serviceName"`
				Template    struct {
					Spec struct{ Containers []container }
				}
			}
		}
		err = decoder.Decode(&resource)
		switch resource.Kind {
		case "ConfigMap":
			files = resource.Data
		case "StatefulSet":
			c, service = resource.Spec.Template.Spec.Containers[0], resource.Spec.ServiceName
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return c, service, files
}

// podScript does for the pod named $1 what a container runtime would. Each volume is a folder of that name.
func podScript(t *testing.T, c container) string {
	dockerfile, err := os.ReadFile("../../docs/Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	instruction := func(name string) string {
		return string(regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindSubmatch(dockerfile)[1])
	}
	user, group, _ := strings.Cut(instruction("USER"), ":")
	script := "mount -t tmpfs tmpfs /var/lib\nmount -t tmpfs tmpfs /etc\ncp hosts /etc\n"
	for _, m := range c.Mounts {
		source := "-o ro " + m.Name
		if m.Name == "home" {
			source = "$1"
		}
		script += fmt.Sprintf("mkdir -p %s\nmount --bind %s %[1]s\n", m.Path, source)
	}
	script += "cd /\nexec env -i PATH=$PATH " + instruction("ENV")
	for _, variable := range c.Env {
		if variable.ValueFrom.FieldRef.FieldPath == "metadata.name" {
			variable.Value = "$1"
		}
		script += " " + variable.Name + "=" + variable.Value
	}
	return fmt.Sprintf("%s unshare --map-user=%s --map-group=%s --pid --fork siding %s\n", script, user, group, strings.Join(c.Args, " "))
}

func TestTheStatefulSetBootsAndFailsOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c, service, config := readStatefulSet(t)
	files := map[string]string{"pod.sh": podScript(t, c), "secret/admin-password": "a-long-password\n"}
	for name, text := range config {
		files["config/"+name] = text
	}
	for i := range 3 {
		files["hosts"] += fmt.Sprintf("192.0.2.1%d qm1-%[1]d.%s\n", i, service)
	}
	authority := filepath.Join(dir, "ca")
	err := errors.Join(issueCertificate(authority, "", pkix.Name{CommonName: "Authority"}, nil),
		issueCertificate(filepath.Join(dir, "tls", "server"), authority, pkix.Name{CommonName: "QM1"}, nil))
	for name, text := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	probes := fmt.Sprintf("STARTUP=%s LIVENESS=%s READINESS=%s", c.Startup.url(), c.Liveness.url(), c.Readiness.url())
	inNetworkNamespace(t, dir, probes+`
trap 'tail -n 20 qm1-?.log' EXIT
mount -t tmpfs tmpfs /run
siding create KEY
mv cluster.key secret/
ip link add pods type bridge
ip link set pods up
for i in 0 1 2; do
	mkdir qm1-$i
	ip netns add qm1-$i
	ip link add to$i type veth peer name eth netns qm1-$i
	ip link set to$i master pods up
	ip -n qm1-$i address add 192.0.2.1$i/24 dev eth
	ip -n qm1-$i link set eth up
	ip -n qm1-$i link set lo up
	ip netns exec qm1-$i sh -e pod.sh qm1-$i 2> qm1-$i.log &
	echo $! > qm1-$i.pid
done
passes() { ip netns exec $1 curl -fsk --noproxy '*' --max-time 5 -o /dev/null $2; }
ready() { for pod in qm1-0 qm1-1 qm1-2; do if passes $pod $READINESS; then echo $pod; fi; done; }
for pod in qm1-0 qm1-1 qm1-2; do
	until passes $pod $STARTUP; do kill -0 $(cat $pod.pid); sleep 0.1; done
	passes $pod $LIVENESS
done
SIDING_HOME=qm1-0 siding instance list QM1 --wait
until first=$(ready) && [ -n "$first" ]; do sleep 0.1; done
[ $(ready | wc -l) = 1 ]
grep '"msg":"queue manager running".*"pid":1}' $first.log
ip netns exec $first siding apply --ca ca.crt https://admin@127.0.0.1:9443 config/qm1.mqsc --check
echo hello | ip netns exec $first siding put --ca ca.crt amqps://admin@127.0.0.1 ORDERS

SIDING_HOME=$first siding stop QM1
wait $(cat $first.pid)
until second=$(ready) && [ -n "$second" ]; do sleep 0.1; done
[ "$(ip netns exec $second siding get --ca ca.crt amqps://admin@127.0.0.1 ORDERS)" = hello ]
[ ! -e $first/cluster.key ]`)
}
