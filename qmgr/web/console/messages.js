// The message browser. It takes nothing off the queue.

import {get} from './api.js';
import {empty, h, href, pager} from './dom.js';
import {entry} from './message.js';
import {Reading} from './reading.js';

export class MessageBrowser {
  #selector = h('input.code', {type: 'search', 'aria-label': 'Selector', placeholder: "Selector, such as region = 'eu'", 'data-first': true, spellcheck: 'false'});
  #reading = new Reading(h('div'), signal => this.#read(signal));
  #asked;

  constructor(queue) {
    this.queue = queue;
    const onsubmit = event => {
      event.preventDefault();
      // A field drops line ends, so a selector that a click has made is kept unless it has been edited.
      const {selector: last} = this.#asked, typed = this.#selector.value.trim();
      const parameters = {name: queue, selector: typed === last.replace(/[\r\n]/g, '') ? last : typed};
      history.replaceState(null, '', href('queue', parameters));
      this.show(parameters);
    };
    this.element = h('section.card',
      h('form.heading', {onsubmit}, h('h2', 'Messages'), this.#reading.stamp, this.#selector, h('button', 'Browse')), this.#reading.element);
  }

  follow(version) {
    this.#reading.follow(version);
  }

  again() {
    this.#reading.again();
  }

  close() {
    this.#reading.close();
  }

  show({selector = '', skip = 0}) {
    const {top} = this.element.getBoundingClientRect();
    if (this.#asked && (top < 0 || top > 0.8 * innerHeight)) this.element.scrollIntoView();
    this.#asked = {selector, skip: Number(skip)};
    this.#selector.value = selector;
    this.#reading.again();
  }

  async #read(signal) {
    const {queue} = this, {selector, skip} = this.#asked;
    const {messages, more, perPage, maxSkip} = await get('messages', {queue, selector, skip}, signal);
    const deeper = more && skip + perPage <= maxSkip;
    const none = selector ? 'No message matches. A click on a message’s value makes the selector that finds it.' : skip > 0 ? 'There are not so many messages.' : 'There is no message.';
    return [
      (skip > 0 || more) && pager({skip, perPage, shown: messages.length, more: deeper}, skip => href('queue', {name: queue, selector, skip})),
      h('div.messages', messages.map((message, i) => entry(message, skip + i + 1, queue))),
      messages.length === 0 && empty(none),
      more && !deeper && empty('To see further, give a selector.'),
    ];
  }
}
