// The topic strings in use, and the subscriptions of one or of all.

import {get, session} from './api.js';
import {empty, h, href, link, pager, patch, table} from './dom.js';
import {count} from './format.js';
import {cluster} from './cluster.js';
import {Reading} from './reading.js';

const makers = {ADMIN: 'An operator', API: 'A client', PROXY: 'Another member'};

export function topicsView() {
  let shown = {};
  const filter = h('input', {type: 'search', placeholder: 'Part of a name, or price/*', 'aria-label': 'Filter', 'data-first': true, maxlength: 256});
  const onsubmit = event => {
    event.preventDefault();
    location.hash = href('topics', {...shown, filter: filter.value.trim(), skip: 0});
  };
  const [title, choices] = [h('h1'), h('span.switch')];
  const reading = new Reading(h('section.card'), async signal => {
    const asked = shown, {topic, filter, skip} = asked;
    return draw(await get(listOf(asked), {topic, filter, skip}, signal), asked);
  });
  return {
    title: 'Topics',
    element: h('div.stack', h('form.heading', {onsubmit}, title, choices, reading.stamp, filter, h('button', 'Filter')), reading.element),
    close: () => reading.close(),
    show(parameters) {
      shown = parameters;
      filter.value = shown.filter ?? '';
      const choice = (text, list) => h('a', {href: href('topics', {list}), 'aria-current': !shown.topic && listOf(shown) === list && 'true'}, text);
      patch(title, shown.topic ? `Subscriptions to ${shown.topic}` : 'Topics');
      patch(choices, choice('Topic strings', 'topics'), choice('All subscriptions', 'subscriptions'));
      scrollTo(0, 0);
      reading.again();
    },
    refresh: () => reading.poll(),
  };
}

const listOf = ({list, topic}) => (topic || list === 'subscriptions' ? 'subscriptions' : 'topics');

function draw({records, total, perPage}, shown) {
  const skip = Number(shown.skip ?? 0), ofTopics = listOf(shown) === 'topics';
  const none = shown.filter ? `Nothing matches “${shown.filter}”.`
    : !cluster.admin ? 'There is none that you may see.'
    : ofTopics ? 'No topic string is in use. A subscription with wildcards is only under All subscriptions.' : 'There is no subscription.';
  return [
    total === 0 ? empty(none) : [
      pager({skip, perPage, total, shown: records.length, more: skip + perPage < total}, skip => href('topics', {...shown, skip})),
      table(ofTopics ? topicColumns : subscriptionColumns(shown), records),
    ],
    !cluster.admin && empty(ofTopics || shown.topic ? 'This leaves out the topics that you have no DSP right on.' : 'This list is empty unless you have the DSP right on the queue manager.'),
  ];
}

const topicColumns = [
  {title: 'Topic string', cell: topic => [
    h('b', link(topic.topicstr, 'topics', {topic: topic.topicstr})), topic.retained === 'YES' && h('span.tag', 'retained'),
    topic.pub === 'DISABLED' && h('span.tag', 'no publishing'), topic.admin && h('small.description', `TOPIC(${topic.admin})`),
  ]},
  {title: 'Subscriptions', number: true, cell: topic => count(topic.subcount)},
  {title: 'Publishers', number: true, cell: topic => count(topic.pubcount)},
  {title: 'Look at', cell: topic => link('Route', 'route', {address: topic.topicstr, routing: 'MULTICAST'})},
];

/** A figure that only another member knows is left blank. */
const figure = n => (typeof n === 'number' ? count(n) : '–');

const subscriptionColumns = ({topic}) => [
  {title: 'Subscription', cell: sub => [h('b', sub.sub), sub.durable === 'YES' && h('span.tag', 'durable'), !topic && h('small.description', sub.topicstr)]},
  {title: 'Made by', cell: sub => [makers[sub.subtype], sub.subuser && h('small.description', sub.subuser)]},
  {title: 'Its queue', cell: sub => h('span.description', typeof sub.curdepth === 'number' ? link(sub.dest, 'queue', {name: sub.dest})
    : [sub.dest, sub.destqmgr && sub.destqmgr !== session.manager ? ` on ${sub.destqmgr}` : h('span.tag', 'not local')])},
  {title: 'Depth', number: true, cell: sub => figure(sub.curdepth)},
  {title: 'Consumers', number: true, cell: sub => figure(sub.ipprocs)},
  {title: 'Copies', number: true, cell: sub => figure(sub.nummsgs)},
];
