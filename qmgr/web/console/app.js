// Logging in, choosing the view, and the clock that refreshes it.
//
// A view is {title, element} with any of: show(parameters), when the address changes; refresh(parameters), then and
// at each tick; suits(parameters), false if they need a new view; and close(). Its whole state is in the address.

import {get, logIn, logOut, session} from './api.js';
import {patch} from './dom.js';
import {count, sentence} from './format.js';
import {cluster, refreshCluster} from './cluster.js';
import {clusterView} from './view-cluster.js';
import {mqscView} from './view-mqsc.js';
import {queueView} from './view-queue.js';
import {queuesView} from './view-queues.js';
import {routeView} from './view-route.js';

const tickMilliseconds = 2000;
const views = new Map(Object.entries({cluster: clusterView, queues: queuesView, queue: queueView, route: routeView, mqsc: mqscView}));
const themes = ['auto', 'light', 'dark'];

const byId = id => document.getElementById(id);
const tabs = [...document.querySelectorAll('nav a')];

let current = null; // {name, view, parameters}
let paused = false;
let lastHeard = null;

function navigate() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const name = views.has(asked) ? asked : 'cluster';
  const parameters = Object.fromEntries(new URLSearchParams(query));
  if (current?.name !== name || current.view.suits?.(parameters) === false) {
    current?.view.close?.();
    current = {name, view: views.get(name)(parameters)};
    byId('view').replaceChildren(current.view.element);
    for (const tab of tabs) tab.ariaCurrent = tab.hash.startsWith(`#${name}`) ? 'page' : null;
    const heading = byId('view').querySelector('h1');
    heading.tabIndex = -1;
    (byId('view').querySelector('[data-start]') ?? heading).focus();
    scrollTo(0, 0);
  }
  current.parameters = parameters;
  current.view.show?.(parameters);
  showTitle();
  report(refreshView());
}

const refreshView = async () => current.view.refresh?.(current.parameters);

function showTitle() {
  const parked = `${count(cluster.parked)} parked`;
  document.title = [cluster.parked > 0 && parked, current.view.title, session.manager, 'Siding'].filter(Boolean).join(' · ');
  byId('parked').hidden = cluster.parked === 0;
  patch(byId('parked'), parked);
}

/** Says so when work fails, and greys what is left on the page, so that old figures cannot pass for live ones. */
async function report(work) {
  try {
    await work;
    return true;
  } catch (error) {
    if (error.status === undefined) reportError(error);
    const silent = error.status === 0;
    const since = silent && lastHeard ? ` These figures are from ${lastHeard.toLocaleTimeString()}.` : '';
    patch(byId('trouble'), `${sentence(error.message)}.${since}`);
    byId('view').classList.toggle('stale', silent);
    showPulse();
    return false;
  }
}

async function tick() {
  // A tab that is hidden still shows its title.
  if (!paused && await report(refreshCluster().then(showTitle).then(() => document.hidden || refreshView()))) {
    lastHeard = new Date();
    patch(byId('trouble'));
    byId('view').classList.remove('stale');
    showPulse();
  }
  setTimeout(tick, tickMilliseconds);
}

function showPulse() {
  const [text, tone] = paused ? ['Paused', 'warn'] : byId('view').matches('.stale') ? ['Offline', 'bad'] : ['Live', 'good'];
  byId('pause').className = `live ${tone}`;
  byId('pause').title = paused ? 'Resume updates' : 'Pause updates';
  patch(byId('pause'), text);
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
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches('input:not([type=checkbox]), textarea')) return;
  const tab = tabs.find(tab => tab.ariaKeyShortcuts === event.key);
  const row = event.target.closest('tr, .lines > li, .messages > details');
  const neighbour = {ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling}[event.key]?.querySelector('a[href], summary');
  if (tab) tab.click();
  else if (event.key === '/') byId('view').querySelector('[data-first]')?.focus();
  else if (neighbour && event.target.matches('a, summary')) neighbour.focus();
  else return;
  event.preventDefault();
}

function askToLogIn(message) {
  const form = document.forms[0];
  const complain = text => patch(form.querySelector('.problem'), sentence(text));
  byId('login').hidden = false;
  complain(message);
  form.username.focus();
  form.onsubmit = event => {
    event.preventDefault();
    complain('');
    logIn(form.username.value.trim(), form.password.value).then(() => location.reload(), error => {
      complain(error.message);
      form.password.select();
    });
  };
}

function open() {
  // Loading the page afresh leaves nothing of this login for the next user to see.
  session.onEnded = () => location.reload();
  patch(byId('manager'), session.manager);
  patch(byId('user'), session.user);
  byId('console').hidden = false;
  byId('pause').onclick = () => {
    paused = !paused;
    showPulse();
  };
  byId('theme').onclick = nextTheme;
  byId('logout').onclick = () => report(logOut().then(session.onEnded));
  addEventListener('hashchange', navigate);
  addEventListener('keydown', onkeydown);
  matchMedia('(prefers-color-scheme: dark)').onchange = () => report(refreshView());
  showPulse();
  navigate();
  tick();
}

setTheme(localStorage.getItem('siding-theme') ?? themes[0]);
get('session').then(answer => {
  Object.assign(session, answer);
  open();
}, error => askToLogIn(error.status === 401 ? '' : error.message));
