// Choosing the view, and the frame around it.
//
// A view is {title, element} with any of: show(parameters), when the address changes; refresh(parameters), then and
// at each tick; suits(parameters), false if they need a new view; and close(). Its whole state is in the address.

import {session} from './api.js';
import {byId, patch} from './dom.js';
import {cluster, parkedInAll, refreshCluster} from './cluster.js';
import {awaitLogin} from './login.js';
import {report, startPulse} from './pulse.js';
import {survey} from './survey.js';
import {clusterView} from './view-cluster.js';
import {eventsView} from './view-events.js';
import {mqscView} from './view-mqsc.js';
import {queueView} from './view-queue.js';
import {queuesView} from './view-queues.js';
import {routeView} from './view-route.js';
import {topicsView} from './view-topics.js';

const views = new Map(Object.entries({
  cluster: clusterView, queues: queuesView, queue: queueView, route: routeView, mqsc: mqscView, topics: topicsView, events: eventsView,
}));
const themes = ['auto', 'light', 'dark'];

const tabs = [...document.querySelectorAll('nav a')];

let current = null; // {name, view, parameters}

function navigate() {
  if (!session.login) return;
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const name = views.has(asked) ? asked : 'cluster';
  const parameters = Object.fromEntries(new URLSearchParams(query));
  if (current?.name !== name || current.view.suits?.(parameters) === false) {
    current?.view.close?.();
    current = {name, view: views.get(name)(parameters)};
    byId('view').replaceChildren(current.view.element);
    for (const tab of tabs) tab.ariaCurrent = tab.hash.startsWith(`#${name}`) ? 'page' : null;
    focusView();
    scrollTo(0, 0);
  }
  Object.assign(current, {parameters, address: location.hash});
  current.view.show?.(parameters);
  showTitle();
  report(refreshView());
}

function focusView() {
  const heading = byId('view').querySelector('h1');
  heading.tabIndex = -1;
  (byId('view').querySelector('[data-start]') ?? heading).focus();
}

const refreshView = async () => current?.view.refresh?.(current.parameters);

function showTitle() {
  if (!session.login) return;
  const {total, text, leavesOut} = parkedInAll();
  document.title = [total > 0 && `${text} parked`, current.view.title, session.manager, 'Siding'].filter(Boolean).join(' · ');
  byId('parked').hidden = total === 0;
  byId('parked').title = leavesOut ? `A partial count, without ${leavesOut}` : '';
  patch(byId('parked'), `${text} parked`);
}

async function refresh() {
  await refreshCluster();
  showTitle();
  // A tab that is hidden still shows its title.
  if (!document.hidden) await refreshView();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  patch(byId('theme'), `Theme: ${theme}`);
}

function nextTheme() {
  const theme = themes[(themes.indexOf(document.documentElement.dataset.theme) + 1) % themes.length];
  setTheme(theme);
  report(refreshView());
  localStorage.setItem('siding-theme', theme);
}

function onkeydown(event) {
  if (!session.login || event.ctrlKey || event.metaKey || event.altKey || event.target.matches('input:not([type=checkbox]), textarea')) return;
  const tab = tabs.find(tab => tab.ariaKeyShortcuts === event.key);
  const row = event.target.closest('tr, .lines > li, .messages > details');
  const neighbour = {ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling}[event.key]?.querySelector('a[href], summary');
  if (tab) tab.click();
  else if (event.key === '/') byId('view').querySelector('[data-first]')?.focus();
  else if (neighbour && event.target.matches('a, summary')) neighbour.focus();
  else return;
  event.preventDefault();
}

setTheme(localStorage.getItem('siding-theme') ?? themes[0]);
byId('theme').onclick = nextTheme;
addEventListener('hashchange', navigate);
addEventListener('keydown', onkeydown);
matchMedia('(prefers-color-scheme: dark)').onchange = () => session.login && report(refreshView());
survey.onChange = () => {
  showTitle();
  if (cluster.self && current.name === 'cluster') report(refreshView());
};
awaitLogin(() => {
  if (current?.address === location.hash) focusView();
  else navigate();
  showTitle();
  startPulse(refresh);
});
