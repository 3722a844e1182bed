package admin

import (
	"context"
	"encoding/json"
	"io"

	"github.com/siding-mq/siding/mqsc"
)

// Dump returns the definitions as MQSC commands, all as they stood between two changes.
func (a *Admin) Dump(options mqsc.DumpOptions) (commands, notices []string) {
	a.defining.Lock()
	defer a.defining.Unlock()
	return mqsc.Dump(a.manager, options)
}

// answerDump sends each command as the text of a message.
func (a *Admin) answerDump(options mqsc.DumpOptions, encoder *json.Encoder) error {
	commands, notices := a.Dump(options)
	for _, command := range commands {
		if err := encoder.Encode(frame{Message: &mqsc.Message{Text: command}}); err != nil {
			return err
		}
	}
	return encoder.Encode(frame{Outcome: &mqsc.Outcome{Notices: notices}})
}

// Dump is Admin.Dump over the socket. If ctx ends first, the client is closed.
func (c *Client) Dump(ctx context.Context, options mqsc.DumpOptions, script io.Writer) (notices []string, err error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	c.send(request{Dump: &options})
	outcome, err := c.reply(func(message mqsc.Message) error {
		_, err := io.WriteString(script, message.Text)
		return err
	})
	return outcome.Notices, err
}
