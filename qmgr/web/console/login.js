// Logging in and out. When a login ends by itself the console is only hidden, so that the same user can carry on.

import {get, getAs, logIn, logOut, session} from './api.js';
import {byId, patch} from './dom.js';
import {sentence} from './format.js';
import {cameByFailover, followActive, rememberConsoles} from './failover.js';

// Under this key is what became of the last login, for every tab: when it ends, 'leaving' or 'left'.
const lastLogin = 'siding-login';
const retryMilliseconds = 2000;

const form = document.forms[0];
const say = (...text) => patch(byId('why'), text);
const complain = (...text) => patch(form.querySelector('.problem'), text);

let onOpen, ending;

/** Calls open each time that the console is shown to a user who has logged in. */
export function awaitLogin(open) {
  onOpen = open;
  session.onEnded = askToLogIn;
  form.onsubmit = submit;
  byId('logout').onclick = leave;
  if (localStorage.getItem(lastLogin) === 'leaving') leave();
  else resume().catch(askToLogIn);
}

async function resume() {
  const {manager, user, seconds} = await get('session');
  if (session.user && session.user !== user) return startAfresh();
  const byCookie = seconds !== undefined;
  Object.assign(session, {manager, user, login: {byCookie}});
  clearTimeout(ending);
  if (byCookie) {
    localStorage.setItem(lastLogin, Date.now() + 1000 * seconds);
    // This finds the end even while updates are paused. A refusal is dealt with by onEnded, and silence by the next refresh.
    ending = setTimeout(() => resume().catch(() => {}), 1000 * (seconds + 1));
  }
  patch(byId('manager'), manager);
  patch(byId('user'), user, !byCookie && ', by certificate');
  byId('logout').hidden = !byCookie;
  form.reset();
  showForm(false);
  onOpen();
}

/** Loading the page again leaves nothing of this login for the next user to see. */
function startAfresh() {
  session.user = '';
  location.reload();
}

function showForm(shown) {
  byId('login').hidden = !shown;
  byId('console').hidden = shown;
  if (!shown) return;
  session.login = null;
  clearTimeout(ending);
  say();
  complain();
  showManager();
}

function showManager() {
  patch(byId('login-manager'), session.manager || 'Siding');
  document.title = ['Log in', session.manager, 'Siding'].filter(Boolean).join(' · ');
}

async function askToLogIn() {
  const ended = session.login;
  showForm(true);
  form.username.focus();
  try {
    const greeting = await get('greeting');
    session.manager = greeting.manager;
    showManager();
    if (!greeting.replica) return say(whyEnded(greeting.ended, ended), session.user && ` Log in as ${session.user} to carry on where you were.`);
    say(`${sentence(greeting.replica)}. Log in to be taken to the active instance.`);
    // A certificate is enough to learn where the others are. So is an earlier visit.
    await get('consoles').then(rememberConsoles, () => {});
    complain(await followActive());
  } catch (error) {
    complain(`${sentence(error.message)}.`);
  }
}

function whyEnded(cause, ended) {
  const last = localStorage.getItem(lastLogin);
  if (cameByFailover && !session.user) return `This is now the active instance of ${session.manager}. A login does not pass from one instance to another.`;
  if (ended && !ended.byCookie) return 'Your certificate is no longer accepted.';
  if (last === 'left') return 'You have logged out.';
  if (cause === 'time' || last && Number(last) <= Date.now()) return 'Your login ended because its time was up.';
  if (cause === 'forgotten') return `Your login ended because ${session.manager} restarted or failed over.`;
  if (cause === 'withdrawn') return 'Your login ended because your password, or your right to connect, was changed.';
  return ended && 'Your login ended because the browser no longer has its cookie.';
}

async function submit(event) {
  event.preventDefault();
  complain();
  const [username, password] = [form.username.value.trim(), form.password.value];
  try {
    await logIn(username, password).catch(async error => {
      if (error.status === 503) rememberConsoles(await getAs(username, password, 'consoles').catch(refusal => {
        throw refusal.status === 404 ? error : refusal; // it is busy, and not a replica
      }));
      throw error;
    });
    await resume();
  } catch (error) {
    complain(`${sentence(error.message)}. `, error.absent && await followActive());
    form.password.select();
  }
}

/** Hides the console at once, and tries until the queue manager has ended the login, after a reload too. */
async function leave() {
  localStorage.setItem(lastLogin, 'leaving');
  showForm(true);
  form.querySelector('fieldset').disabled = true;
  say('Logging out…');
  for (;;) {
    const error = await logOut().catch(error => error);
    // A replica has no logins: they ended when it stopped being the active instance.
    if (!error || error.status === 401 || error.status === 503 && (await get('greeting').catch(() => ({}))).replica) break;
    complain(`${sentence(error.message)}, so you are still logged in. This page keeps trying.`);
    await new Promise(resolve => setTimeout(resolve, retryMilliseconds));
  }
  localStorage.setItem(lastLogin, 'left');
  startAfresh();
}
