package daemon

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/brokerxml"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// TranslateBrokerXML reads a broker.xml with the environment as its properties,
// and checks its filters as a queue manager would. The member's name goes into
// that of its receiver if its connector names no host.
func TranslateBrokerXML(file, member string) (*brokerxml.Translation, error) {
	return brokerxml.Translate(file, brokerxml.Options{
		Member: member, Property: os.LookupEnv,
		CheckFilter: func(filter string) error {
			_, err := selector.Compile(filter)
			return err
		},
	})
}

// readBrokerXML logs the file's notices at every start, applied or not, because
// a setting that has no effect goes on having none.
func (f Folder) readBrokerXML(opts Options) (startupFile, error) {
	translation, err := TranslateBrokerXML(opts.BrokerXML, f.name)
	if err != nil {
		return startupFile{}, err
	}
	for _, notice := range translation.Notices {
		opts.Log.Warn("notice", "text", notice)
	}
	return startupFile{name: opts.BrokerXML + " (as MQSC)", key: brokerXMLKey, script: translation.Script, translation: translation}, nil
}

// grantsKey holds the ids of the AUTHRECs that a broker.xml has set, with commas between.
const grantsKey = "broker.xml grants"

// runFile runs a file that is new or has changed. For a broker.xml, it first removes what the last version had and this one lacks.
func (p *process) runFile(ctx context.Context, file startupFile) error {
	if file.translation == nil {
		return p.runScript(ctx, file, file.script)
	}
	earlier := strings.FieldsFunc(p.manager.Applied(grantsKey), func(r rune) bool { return r == ',' })
	granted := file.translation.Grants(earlier)
	// If the file is cut short, either version's records may be there for the next one to revoke.
	if err := p.noteGrants(slices.Concat(earlier, granted)); err != nil {
		return err
	}
	retire := file.translation.Retire(slices.Concat(p.manager.Objects(mqsc.FamilyChannel), p.manager.Objects(mqsc.FamilyAddrSet), p.manager.Objects(mqsc.FamilyDivert)))
	revoke := file.translation.Revoke(earlier, p.manager.Objects(mqsc.FamilyAuthRec))
	if err := p.runScript(ctx, file, slices.Concat(retire, revoke, file.script)); err != nil {
		return err
	}
	return p.noteGrants(granted)
}

func (p *process) noteGrants(ids []string) error {
	list := strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), ",")
	if list == p.manager.Applied(grantsKey) {
		return nil
	}
	return p.manager.SetApplied(grantsKey, list)
}
