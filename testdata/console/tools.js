// What a story is given. While it waits for the page, the page's clock is put forward, so that no refresh is waited for in real time.

const {execFileSync} = require('node:child_process');
const {once} = require('node:events');
const assert = require('node:assert/strict');
const path = require('node:path');
const rhea = require('rhea');

const patience = 60_000;
const tickMilliseconds = 2000;
const sizes = {narrow: {width: 390, height: 800}, wide: {width: 1280, height: 800}};

const siding = (args, input) => execFileSync('siding', args, {input, encoding: 'utf8'});

/** Connects as ops to the AMQP channel on the port $APP_AMQP. */
function amqp() {
  const connection = rhea.create_container({id: 'till-7'}).connect({host: '127.0.0.1', port: process.env.APP_AMQP, username: 'ops', password: 'horse', reconnect: false});
  return {
    async send(address, messages) {
      const sender = connection.open_sender(address);
      await once(sender, 'sendable');
      let left = messages.length;
      messages.forEach(message => sender.send(message));
      await new Promise(resolve => sender.on('accepted', () => --left || resolve()));
    },
    /** Gives that many deliveries, unsettled. */
    receive(address, count) {
      const receiver = connection.open_receiver({source: address, autoaccept: false, credit_window: 0}), deliveries = [];
      receiver.add_credit(count);
      return new Promise(resolve => receiver.on('message', ({delivery}) => deliveries.push(delivery) === count && resolve(deliveries)));
    },
  };
}

function toolsFor(page) {
  // The clock is left alone while a refresh is under way, or that would seem to be late.
  const underWay = new Set();
  page.on('request', request => request.url().includes('/api/survey') || underWay.add(request));
  for (const event of ['requestfinished', 'requestfailed']) page.on(event, request => underWay.delete(request));

  /** Repeats attempt(timeout) until it does not time out. */
  async function hurry(attempt) {
    const deadline = Date.now() + patience;
    for (let timeout = 250; ; timeout = Math.min(1.2 * timeout, tickMilliseconds)) {
      try {
        return await attempt(timeout);
      } catch (error) {
        if (error.name !== 'TimeoutError' || Date.now() > deadline) throw error;
      }
      if (underWay.size === 0) await page.clock.fastForward(tickMilliseconds);
    }
  }

  const waitFor = state => (selector, text) => hurry(timeout => page.locator(selector, {hasText: text}).first().waitFor({state, timeout}));
  const see = waitFor('visible');
  const until = (holds, argument) => hurry(timeout => page.waitForFunction(holds, argument, {timeout, polling: 30}));
  const type = async text => {
    for (const part of text.split(/(\t)/)) await (part === '\t' ? page.keyboard.press('Tab') : page.keyboard.type(part));
  };
  return {
    page, assert, see, until, siding, type, amqp,
    gone: waitFor('hidden'),
    mqsc: (manager, script) => siding(['mqsc', '-e', manager], script),
    press: key => page.keyboard.press(key),
    go: (view, parameters = {}) => page.evaluate(hash => { location.hash = hash; }, `#${view}?${new URLSearchParams(parameters)}`),
    /** Waits until the start of an element is within the window, and nothing hides it. */
    inView: selector => until(selector => {
      const element = document.querySelector(selector), box = element?.getBoundingClientRect();
      return element?.contains(document.elementFromPoint(box.left + 8, box.top + 8));
    }, selector),
    async logIn(user, password) {
      await see('input[name=username]:focus');
      await type(`${user}\t${password}\n`);
    },
    /** Presses Tab until the focus is on an element with this text. */
    async tabTo(text) {
      for (let presses = 0; await page.locator(':focus', {hasText: text}).count() === 0; presses++) {
        assert(presses < 150, `Tab does not reach ${text}`);
        await page.keyboard.press('Tab');
      }
    },
    /** Checks that the page fits a narrow window and a wide one, and perhaps pictures it in each, light and dark. */
    async screenshot(name) {
      const folder = process.env.SIDING_TEST_SCREENSHOTS;
      for (const [width, size] of Object.entries(sizes)) {
        await page.setViewportSize(size);
        await until(() => document.documentElement.scrollWidth <= innerWidth);
        for (const colorScheme of folder ? ['dark', 'light'] : []) {
          await page.emulateMedia({colorScheme});
          await page.screenshot({path: path.join(folder, `${name}-${width}-${colorScheme}.png`), fullPage: true});
        }
      }
    },
  };
}

module.exports = {patience, toolsFor};
