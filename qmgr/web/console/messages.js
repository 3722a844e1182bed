// The message browser. It reads when asked to, and takes nothing off the queue.

import {get} from './api.js';
import {empty, facts, h, href, pager, patch, problem} from './dom.js';
import {count, sentence, size} from './format.js';

const previewCharacters = 200;
const dumpedBytes = 4096;

export class MessageBrowser {
  #selector = h('input.code', {type: 'search', 'aria-label': 'Selector', placeholder: "Selector, such as region = 'eu'", 'data-first': true, spellcheck: 'false'});
  #list = h('div.messages');
  #footer = h('div');
  #reading = new AbortController();

  constructor(queue) {
    this.queue = queue;
    const onsubmit = event => {
      event.preventDefault();
      const parameters = {name: queue, selector: this.#selector.value.trim()};
      history.replaceState(null, '', href('queue', parameters));
      this.show(parameters);
    };
    this.element = h('section.card', h('form.heading', {onsubmit}, h('h2', 'Messages'), this.#selector, h('button', 'Browse')), this.#list, this.#footer);
  }

  close() {
    this.#reading.abort();
  }

  async show({selector = '', skip = 0}) {
    this.close();
    const {signal} = this.#reading = new AbortController();
    this.#selector.value = selector;
    this.#list.setAttribute('aria-busy', 'true');
    skip = Number(skip);
    let content, footer;
    try {
      const {messages, more, perPage, maxSkip} = await get('messages', {queue: this.queue, selector, skip}, signal);
      const deeper = more && skip + perPage <= maxSkip;
      content = messages.length ? messages.map((message, i) => entry(message, skip + i + 1)) : [empty(selector ? 'No message matches.' : 'No message is ready.')];
      footer = (skip > 0 || more) && [
        pager({skip, perPage, shown: messages.length, more: deeper}, skip => href('queue', {name: this.queue, selector, skip})),
        more && !deeper && empty('To see further, give a selector.'),
      ];
    } catch (error) {
      content = [problem(sentence(error.message))];
    }
    if (signal.aborted) return;
    this.#list.removeAttribute('aria-busy');
    this.#list.replaceChildren(...content);
    patch(this.#footer, footer);
  }
}

const moment = time => time && new Date(time).toLocaleString();

function entry(message, position) {
  const bytes = Uint8Array.from(atob(message.body), character => character.charCodeAt(0));
  const shown = message.text ? bytes : bytes.subarray(0, dumpedBytes);
  const body = message.text ? visible(new TextDecoder('utf-8', {ignoreBOM: true}).decode(shown, {stream: true})) : dump(shown);
  const {dead, destination, fields = [], properties = [], moreProperties} = message;
  return h('details',
    h('summary', h('span.quiet', count(position)),
      h('code', message.text ? body.slice(0, previewCharacters) : '(binary)'),
      dead && h('span.pill.bad', `${dead.name} (${dead.reason})`), destination && h('span.tag', `for ${destination}`),
      h('span.quiet', size(message.size))),
    h('div.message',
      h('div', h('pre', {tabindex: 0, role: 'group', 'aria-label': `Body of message ${position}`}, body),
        shown.length < message.size && empty(`This is the first ${size(shown.length)}. siding get --browse gives all of it.`)),
      h('div',
        facts([
          ['Type', message.type], ['Priority', message.priority], ['Persistent', message.persistent ? 'yes' : 'no'],
          ['Expires', moment(message.expiry)], ['Failed deliveries', message.attempts || ''],
          ['Dead since', dead && moment(dead.time)], ['Was for', dead && `${dead.queue}@${dead.manager}`],
          ...fields.map(({name, value}) => [name, visible(value)]),
        ]),
        properties.length > 0 && [h('h3', 'Properties'), facts(properties.map(({name, value, type}) => [visible(name), [h('bdi', visible(value)), h('span.tag', type)]]))],
        moreProperties > 0 && empty(`And ${count(moreProperties)} more.`))));
}

/** Spells out the characters that would be unseen, or would reorder those around them. */
const visible = text => text.replace(/(?!\r\n|[\t\n])[\p{Cc}\p{Bidi_Control}\uFEFF]/gu, character => `\\u${hex(character.codePointAt(0), 4)}`);

const hex = (n, digits) => n.toString(16).padStart(digits, '0');

function dump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const letters = row.map(byte => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '.'));
    lines.push(`${hex(at, 4)}  ${row.map(byte => hex(byte, 2)).join(' ').padEnd(47)}  ${letters.join('')}`);
  }
  return lines.join('\n');
}
