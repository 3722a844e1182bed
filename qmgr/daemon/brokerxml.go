package daemon

import (
	"os"
	"slices"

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

// commandsFor returns what to run for a file that is new or has changed.
func (p *process) commandsFor(file startupFile) []byte {
	if file.translation == nil {
		return file.script
	}
	existing := slices.Concat(p.manager.Objects(mqsc.FamilyChannel), p.manager.Objects(mqsc.FamilyAddrSet))
	return slices.Concat(file.translation.Retire(existing), file.script)
}
