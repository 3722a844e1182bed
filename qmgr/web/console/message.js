// One message in the browser.

import {empty, facts, h, href} from './dom.js';
import {count, moment, size} from './format.js';
import {readBody, visible} from './body.js';

const previewCharacters = 200;

export function entry(message, position, queue) {
  const {dead, destination, fields = []} = message;
  const body = readBody(message);
  const value = ({value, selector}) => (selector
    ? h('a.value', {href: href('queue', {name: queue, selector}), title: `Find ${selector}`}, h('bdi', visible(value) || '(empty)'))
    : h('bdi.value', visible(value)));
  const entries = (title, {first = [], more}) => first.length > 0 && [
    h('h3', title), facts(first.map(item => [visible(item.name), [value(item), h('span.tag', item.type)]])), more > 0 && empty(`And ${count(more)} more.`),
  ];
  const text = (content, label) => h('pre', {tabindex: 0, role: 'group', 'aria-label': `${label} of message ${position}`}, content);
  return h('details',
    h('summary', h('span.quiet', count(position)),
      h('code', body.line.slice(0, previewCharacters)),
      dead && h('span.pill.bad', `${dead.name} (${dead.reason})`), destination && h('span.tag', `for ${destination}`),
      message.unsettled && h('span.pill.here', 'With a consumer'), message.due && h('span.pill.idle', `Due ${moment(message.due)}`),
      h('span.quiet.when', moment(message.put ?? message.arrived)), h('span.quiet', size(message.size))),
    h('div.message',
      h('div', text(body.text, 'Body'), body.note && h('small', body.note),
        body.original && h('details', h('summary', 'As it was sent'), text(body.original, 'Original body'))),
      h('div',
        facts([
          ['Type', message.type], ['Priority', message.priority], ['Persistent', message.persistent ? 'yes' : 'no'],
          ['Put', moment(message.put)], ['On this queue since', moment(message.arrived)], ['Due', moment(message.due)],
          ['Expires', moment(message.expiry)], ['Failed deliveries', message.attempts || ''],
          ['Dead since', dead && moment(dead.time)], ['Was for', dead && `${dead.queue}@${dead.manager}`],
          ...fields.map(field => [field.name, value(field)]),
        ]),
        entries('Properties', message.properties), entries('Annotations', message.annotations))));
}
