package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/doctor"
)

const (
	// surveyLasts is how long one survey serves every console that does not ask for a new one.
	surveyLasts = 10 * time.Second
	// The console lists this many findings, and this many commands of each.
	shownFindings = 200
	shownCommands = 20
)

// surveyor has the members dialled for one request at a time. With no console open it does nothing.
type surveyor struct {
	mu     sync.Mutex
	began  time.Time
	latest qmgr.Survey
}

// since returns a survey that began no earlier than that, and when it did.
func (s *surveyor) since(ctx context.Context, earliest time.Time, survey func(context.Context) qmgr.Survey) (qmgr.Survey, time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.began.Before(earliest) {
		began, made := time.Now(), survey(ctx)
		// In one that was cut short, every member would seem to be down.
		if err := context.Cause(ctx); err != nil {
			return qmgr.Survey{}, time.Time{}, err
		}
		s.began, s.latest = began, made
	}
	return s.latest, s.began, nil
}

// shownDiagnosis says why messages wait, and what to do about it.
type shownDiagnosis struct {
	Explanation  string         `json:"explanation"`
	Advice       string         `json:"advice"`
	Commands     []shownCommand `json:"commands"`
	MoreCommands int            `json:"moreCommands"`
}

type shownCommand struct {
	Manager string `json:"manager"`
	Text    string `json:"text"`
}

func showDiagnosis(d qmgr.Diagnosis) shownDiagnosis {
	s := shownDiagnosis{d.Explanation, d.Advice, []shownCommand{}, max(0, len(d.Commands)-shownCommands)}
	for _, command := range d.Commands[:len(d.Commands)-s.MoreCommands] {
		s.Commands = append(s.Commands, shownCommand(command))
	}
	return s
}

type shownFinding struct {
	Severity doctor.Severity `json:"severity"`
	Check    doctor.Check    `json:"check"`
	// Manager found it, and it concerns Members.
	Manager string   `json:"manager"`
	Members []string `json:"members"`
	// Acknowledged says that an operator has called it intended, for that Reason.
	Acknowledged bool   `json:"acknowledged"`
	Reason       string `json:"reason"`
	shownDiagnosis
}

type shownSurvey struct {
	// Age is the seconds since it began.
	Age       float64                     `json:"age"`
	Answered  map[string]*doctor.Overview `json:"answered"`
	Unreached map[string]string           `json:"unreached"`
	Findings  []shownFinding              `json:"findings"`
	// These count the findings, each once, whether they are listed or not.
	Problems     int `json:"problems"`
	Warnings     int `json:"warnings"`
	Acknowledged int `json:"acknowledged"`
}

// survey gives what siding doctor would, to those who may run that.
func (c *call) survey() error {
	if err := c.connection.AllowAdmin(); err != nil {
		return err
	}
	earliest := time.Now()
	if !c.query.Has("now") {
		earliest = earliest.Add(-surveyLasts)
	}
	s, began, err := c.surveyor.since(c.ctx, earliest, c.manager.Survey)
	if err != nil {
		return err
	}
	shown := shownSurvey{Age: time.Since(began).Seconds(), Answered: s.Answered, Unreached: s.Unreached, Findings: []shownFinding{}}
	for i, f := range s.Findings {
		switch {
		case f.Acknowledged:
			shown.Acknowledged++
		case f.Severity == doctor.Problem:
			shown.Problems++
		default:
			shown.Warnings++
		}
		if i < shownFindings {
			shown.Findings = append(shown.Findings, shownFinding{f.Severity, f.Check, f.Manager, f.Members, f.Acknowledged, f.Reason, showDiagnosis(f.Diagnosis)})
		}
	}
	return c.writeJSON(http.StatusOK, shown)
}
