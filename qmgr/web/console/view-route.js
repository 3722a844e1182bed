// DISPLAY ROUTE as a picture: each candidate is a track through the steps, which ends where a step drops it.

import {display, session} from './api.js';
import {empty, h, href, patch, problem} from './dom.js';
import {sentence, statePill} from './format.js';
import {asOption, asTyped, readProperties} from './properties.js';

// The steps, in the order that they apply: each one's STEP, and its heading.
const steps = [
  ['eligible', 'Eligible'], ['CLWLUSEQ', 'Use local'], ['channel CLWLRANK', 'Channel rank'], ['queue CLWLRANK', 'Queue rank'],
  ['demand', 'Demand'], ['suspension', 'Suspend'], ['channel state', 'Channel state'], ['NETPRTY', 'Network priority'],
  ['channel CLWLPRTY', 'Channel priority'], ['queue CLWLPRTY', 'Queue priority'], ['CLWLMRUC', 'Channel limit'], ['CLWLWGHT', 'Weight'],
];
const tones = {DELIVERED: 'good', SENT: 'warn', PARKED: 'warn', HELD: 'warn', REFUSED: 'bad', SKIPPED: 'idle'};

const outcomeOf = ({outcome}) => (outcome === 'SENT' ? 'Not known there' : sentence(outcome.toLowerCase()));

const items = (text = '') => text.split(',').map(item => item.trim()).filter(Boolean);

export function routeView() {
  let shown = {};
  const field = (label, name, attributes) => h('label', label, h('input', {name, spellcheck: 'false', autocomplete: 'off', ...attributes}));
  const onsubmit = event => {
    event.preventDefault();
    location.hash = href('route', Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
  };
  const form = h('form.card.fields', {onsubmit},
    field('Address or queue', 'address', {required: true, placeholder: 'ORDERS', 'data-first': true}),
    field('Properties', 'props', {placeholder: "region='eu', total=500"}),
    field('Priority', 'priority', {type: 'number', min: 0, max: 9}),
    field('Group', 'groupid'),
    field('As if down', 'down', {placeholder: 'QM2, TO.QM3'}),
    h('label.inline', h('input', {type: 'checkbox', name: 'routing', value: 'MULTICAST'}), 'As a topic'),
    h('button.primary', 'Explain'));
  const result = h('div.stack');
  return {
    title: 'Route',
    element: h('div.stack', h('div.heading', h('h1', 'Route'), h('span.quiet', 'Where would a message put here go, and why? Nothing is put.')), form, result),
    show(parameters) {
      shown = parameters;
      for (const input of form.querySelectorAll('input:not([type=checkbox])')) input.value = shown[input.name] ?? '';
      form.routing.checked = shown.routing === 'MULTICAST';
    },
    async refresh(asked) {
      const content = asked.address ? await explain(asked) : empty('Give an address to see each instance of it, and the step that keeps or drops it.');
      if (asked === shown) patch(result, content);
    },
  };
}

async function explain(asked) {
  const {properties, mistake} = readProperties(asked.props ?? '');
  if (mistake) return problem(mistake);
  const given = {props: properties.map(asOption), down: items(asked.down), priority: asked.priority, groupid: asked.groupid, routing: asked.routing};
  const parameters = Object.fromEntries(Object.entries(given).filter(([, value]) => value?.length));
  const {records, failure} = await display('route', asked.address, {parameters, show: ['all']}).catch(error => {
    if (error.status !== 400) throw error;
    return {records: [], failure: error.message};
  });
  const groups = [];
  for (const record of records) {
    if (record.type === 'GROUP') groups.push({...record, candidates: []});
    else groups.at(-1).candidates.push(record);
  }
  return [properties.length > 0 && readAs(properties, asked), failure && problem(failure), groups.map(group => drawGroup(group, asked))];
}

/** Shows how the properties were read. To a selector a number is unlike its text, and siding put sets only text. */
function readAs(properties, asked) {
  const asText = property => href('route', {...asked, props: properties.map(other => asTyped(other === property ? {...other, type: 'text'} : other)).join(', ')});
  return h('p.read-as', h('span.quiet', 'Properties read as'), properties.map(property => h('span',
    h('code', asTyped(property)), h('span.tag', {text: 'text', bool: 'boolean'}[property.type] ?? 'number'),
    property.type !== 'text' && [' ', h('a', {href: asText(property), 'data-key': `text ${property.name}`}, 'Try as text')])));
}

const stepOf = candidate => (candidate.outcome === 'CHOSEN' ? steps.length : steps.findIndex(([step]) => step.toUpperCase() === candidate.step.toUpperCase()));

function drawGroup(group, asked) {
  const tone = tones[group.outcome] ?? 'idle';
  const candidates = group.candidates.toSorted((a, b) => stepOf(b) - stepOf(a));
  // The steps that dropped a candidate, each with the value that it kept.
  const decisive = new Map(candidates.map(candidate => [stepOf(candidate), candidate.best]));
  return h('section.card',
    h('div.heading', h('h2', group.target), h(`span.pill.${tone}`, outcomeOf(group)),
      h('span.quiet.last', [group.clwlmode && `CLWLMODE(${group.clwlmode})`, group.defbind && `DEFBIND(${group.defbind})`].filter(Boolean).join(' '))),
    h(`p.note.${tone}`, sentence(group.explain)),
    candidates.length > 0 && h('div.scrolls', h('table.route',
      h('thead', h('tr', h('th', {scope: 'col'}, 'Instance'),
        steps.map(([step, title], i) => h(`th.${decisive.has(i) ? 'decisive' : ''}`, {scope: 'col', title: step}, title)), h('th', {scope: 'col'}, 'Share'))),
      candidates.map(candidate => drawCandidate(candidate, tone, decisive, asked)))));
}

function drawCandidate(candidate, tone, decisive, asked) {
  const end = stepOf(candidate), chosen = end === steps.length;
  const stop = i => {
    if (i === end) return h('span.buffer', {title: candidate.explain}, candidate.value || 'dropped');
    if (chosen && i === steps.length - 1) return h('span.figure', candidate.clwlwght);
    if (i < end && /^\d+$/.test(decisive.get(i))) return h('span.figure', decisive.get(i));
    return i < end && h('i', {role: 'img', 'aria-label': 'passed'});
  };
  return h(`tbody.${chosen ? tone : 'idle'}`,
    h('tr',
      h('th', {scope: 'rowgroup', rowspan: 2}, h('b', candidate.clusqmgr), ' ', statePill(candidate.status),
        h('small', [candidate.queue, candidate.channel].filter(Boolean).join(' by ')), whatIf(candidate, asked)),
      steps.map((_, i) => h(`td.${i < end ? 'passed' : i === end ? 'dropped' : ''}`, stop(i))),
      h('td', chosen && h('span.gauge', h('progress', {value: Number(candidate.percent) / 100, 'aria-hidden': 'true'}), h('b', `${Number(candidate.percent)}%`)))),
    h('tr', h('td.because', {colspan: steps.length + 1}, sentence(candidate.explain))));
}

function whatIf({clusqmgr: member}, asked) {
  const down = items(asked.down), isDown = down.includes(member);
  const others = isDown ? down.filter(name => name !== member) : [...down, member];
  return member !== session.manager &&
    h('a', {href: href('route', {...asked, down: others.join(', ')}), 'data-key': member}, isDown ? `Put ${member} back` : `What if ${member} were down?`);
}
