package main

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// succeeded is what a client sees of a request that has no other answer.
	succeeded = "ok"
	// nothing is what it sees when no message comes.
	nothing = "nothing"
)

// An observation is what a client saw of one step.
type observation struct {
	// seen is what is compared. It leaves out the wording of an error, which detail has.
	seen, detail string
}

// A player plays one story, with one library, against one kind of broker.
type player struct {
	driver  driver
	brokers brokerSet
	prefix  string
	// connection is the latest one opened.
	connection string
	started    time.Time
	// limit bounds each wait. It is short once the story has failed, and only its report is still at stake.
	limit time.Duration
}

// play returns an observation for each step, up to the first unexpected error, after which the rest would mean nothing.
// Since expected tells how much is to come, no step waits for a fixed time.
func (p *player) play(steps []artemisStep, expected func(artemisStep) string) (observations []observation) {
	p.limit = patience / 3
	for _, step := range steps {
		want := cmp.Or(expected(step), succeeded)
		var got observation
		attempt := func() error {
			got = p.observe(step.expanded(p.prefix), want)
			if got.seen != want {
				return errors.New(got.seen)
			}
			return nil
		}
		if attempt() != nil && (!step.awaited || eventually(p.limit, attempt) != nil) {
			p.limit = time.Second
		}
		observations = append(observations, got)
		if want == succeeded && got.seen != want {
			break
		}
	}
	return observations
}

// errorCondition finds the AMQP condition in the words of Proton or of either driver, or else the class of a Java exception.
var errorCondition = regexp.MustCompile(`Condition\('([^']+)'|^(?:\w+\.)*([\w:-]+): `)

func (p *player) observe(r clientRequest, want string) observation {
	answer, err := p.perform(r, want)
	if err == nil {
		return observation{seen: cmp.Or(strings.ReplaceAll(answer, p.prefix, "$"), succeeded)}
	}
	if match := errorCondition.FindStringSubmatch(err.Error()); match != nil {
		return observation{"error " + match[1] + match[2], err.Error()}
	}
	return observation{seen: "error " + err.Error()}
}

func (p *player) perform(r clientRequest, want string) (string, error) {
	switch r.Verb {
	case "connect":
		return "", p.connect(r)
	case "sender", "receiver":
		return "", p.attach(r)
	case "send":
		return "", p.send(r)
	case "receive":
		return p.receive(r.Name, r, "wait", strconv.FormatInt(p.limit.Milliseconds(), 10))
	case "take":
		return p.take(r, want)
	case "browse":
		return p.browse(r)
	case "clock":
		p.started = time.Now()
		return "", nil
	case "elapsed":
		least, err := time.ParseDuration(r.Name)
		return strconv.FormatBool(time.Since(p.started) >= least), err
	case "learn":
		queues, badQueues := strconv.Atoi(r.With["queues"])
		consumed, badConsumed := strconv.Atoi(r.With["consumed"])
		if err := errors.Join(badQueues, badConsumed); err != nil {
			return "", err
		}
		return "", p.brokers.learn(r.Name, remoteQueues{queues, consumed}, p.limit)
	}
	return p.driver.ask(r)
}

func (p *player) connect(r clientRequest) error {
	p.connection = r.Name
	r.With["port"] = p.brokers.amqpPorts[cmp.Or(r.With["at"], "A")]
	r.With["user"], r.With["password"] = artemisUser, artemisPassword
	r.With["prefetch"] = cmp.Or(r.With["prefetch"], "100")
	if p.brokers.losesDrains {
		r.With["redrain"] = ""
	}
	_, err := p.driver.ask(r)
	return err
}

func (p *player) attach(r clientRequest) error {
	r.With["on"] = cmp.Or(r.With["on"], p.connection)
	if !r.has("capabilities") && r.has("address") {
		r.With["capabilities"] = "queue"
	}
	if r.With["capabilities"] == "none" {
		delete(r.With, "capabilities")
	}
	_, err := p.driver.ask(r)
	return err
}

func (p *player) send(r clientRequest) error {
	for body := range strings.SplitSeq(r.With["body"], ",") {
		r.With["body"] = body
		if _, err := p.driver.ask(r); err != nil {
			return err
		}
	}
	return nil
}

// receive asks a link for a message, with the keys of a step and one more that says how long to wait.
func (p *player) receive(link string, step clientRequest, key, value string) (string, error) {
	with := maps.Clone(step.With)
	with["show"], with[key] = step.With["show"], value
	answer, err := p.driver.ask(clientRequest{Verb: "receive", Name: link, With: with})
	if answer == "empty" {
		answer = nothing
	}
	return answer, err
}

// receiveAll receives until nothing comes.
func (p *player) receiveAll(link string, step clientRequest, key, value string) (messages []string, err error) {
	const most = 100 // no story sends as many, so a broker that gives more is repeating itself
	for range most {
		message, err := p.receive(link, step, key, value)
		if err != nil || message == nothing {
			return messages, err
		}
		messages = append(messages, message)
	}
	return nil, errors.New("messages come without end")
}

func (p *player) take(r clientRequest, want string) (string, error) {
	links := strings.Split(r.Name, ",")
	shares := make([][]string, len(links))
	gather := func(key, value string) error {
		for i, link := range links {
			messages, err := p.receiveAll(link, r, key, value)
			if err != nil {
				return err
			}
			shares[i] = append(shares[i], messages...)
		}
		return nil
	}
	// A drain takes a link's credit away for a moment, and so could change who gets a message that is still on its way.
	for deadline := time.Now().Add(p.limit); len(slices.Concat(shares...)) < countMessages(want) && time.Now().Before(deadline); {
		if err := gather("wait", "10"); err != nil {
			return "", err
		}
	}
	err := gather("now", "")
	return listShares(shares, r), err
}

// listShares shows what each link of a take got, without what the step's keys say is left to chance.
func listShares(shares [][]string, r clientRequest) string {
	if r.has("together") {
		all := slices.Concat(shares...)
		slices.Sort(all)
		served := slices.DeleteFunc(shares, func(share []string) bool { return len(share) == 0 })
		return listMessages(all) + " over " + strconv.Itoa(len(served))
	}
	listed := make([]string, len(shares))
	for i, share := range shares {
		if r.has("anyorder") {
			slices.Sort(share)
		}
		listed[i] = listMessages(share)
	}
	if r.has("anylink") {
		slices.Sort(listed)
	}
	return strings.Join(listed, " | ")
}

func (p *player) browse(r clientRequest) (string, error) {
	const link = "browser"
	r.With["address"], r.With["browse"] = r.Name, ""
	if err := p.attach(clientRequest{Verb: "receiver", Name: link, With: r.With}); err != nil {
		return "", err
	}
	messages, err := p.receiveAll(link, r, "now", "")
	_, closing := p.driver.ask(clientRequest{Verb: "close", Name: link, With: r.With})
	return listMessages(messages), cmp.Or(err, closing)
}

func listMessages(messages []string) string { return cmp.Or(strings.Join(messages, ", "), nothing) }

// countMessages counts those in an answer of take.
func countMessages(answer string) (count int) {
	for share := range strings.SplitSeq(answer, " | ") {
		if share != nothing && !strings.HasPrefix(share, "error ") {
			count += 1 + strings.Count(share, ", ")
		}
	}
	return count
}
