package replica

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Instance is one copy of a queue manager, and the TCP address at which the others reach it.
type Instance struct{ Name, Address string }

// Host is the host of its address.
func (i Instance) Host() string {
	host, _, _ := net.SplitHostPort(i.Address) // ParseInstances has checked it
	return host
}

// Instances is all those of a queue manager, by name.
type Instances []Instance

var instanceName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,48}$`)

// ParseInstances reads a list such as a=host1:9414,b=host2:9414,c=host3:9414.
func ParseInstances(text string) (Instances, error) {
	var list Instances
	for item := range strings.SplitSeq(text, ",") {
		instance, err := parseInstance(item)
		if err != nil {
			return nil, err
		}
		for _, earlier := range list {
			if earlier.Name == instance.Name || earlier.Address == instance.Address {
				return nil, fmt.Errorf("%s=%s repeats the name or the address of %s=%s", instance.Name, instance.Address, earlier.Name, earlier.Address)
			}
		}
		list = append(list, instance)
	}
	if len(list) != 3 && len(list) != 5 {
		return nil, fmt.Errorf("a queue manager has three or five instances, and the list has %d", len(list))
	}
	slices.SortFunc(list, func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}

func parseInstance(item string) (Instance, error) {
	name, address, _ := strings.Cut(item, "=")
	name, address = strings.TrimSpace(name), strings.TrimSpace(address)
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return Instance{}, fmt.Errorf("%.100q is not NAME=HOST:PORT", item)
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return Instance{}, fmt.Errorf("the port of %.100q is not from 1 to 65535", item)
	}
	if !instanceName.MatchString(name) {
		return Instance{}, fmt.Errorf("%.100q is not an instance's name, which has up to 48 letters, digits, dots, dashes and underscores", name)
	}
	return Instance{name, address}, nil
}

// Find returns the instance that has a name.
func (list Instances) Find(name string) (Instance, bool) {
	for _, instance := range list {
		if instance.Name == name {
			return instance, true
		}
	}
	return Instance{}, false
}

// Names returns their names.
func (list Instances) Names() []string {
	names := make([]string, len(list))
	for i, instance := range list {
		names[i] = instance.Name
	}
	return names
}

// String gives the list as ParseInstances reads it.
func (list Instances) String() string {
	items := make([]string, len(list))
	for i, instance := range list {
		items[i] = instance.Name + "=" + instance.Address
	}
	return strings.Join(items, ",")
}
