// node driver.js PORT FILE opens the console on that port in Chromium, and calls the function that FILE exports.
//
// The story fails if the page throws, breaks its Content-Security-Policy, opens a dialog or asks any other origin for
// anything. Screenshots go to the folder $SIDING_TEST_SCREENSHOTS, if that is set.

const {execFileSync} = require('node:child_process');
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const {chromium} = require('playwright-core');

const [port, file] = process.argv.slice(2);
const origin = `http://127.0.0.1:${port}`;
const patience = 60_000;

function tools(page) {
  const see = (selector, text) => page.locator(selector, {hasText: text}).first().waitFor();
  const siding = (args, input) => execFileSync('siding', args, {input, encoding: 'utf8'});
  const type = async text => {
    for (const part of text.split(/(\t)/)) await (part === '\t' ? page.keyboard.press('Tab') : page.keyboard.type(part));
  };
  return {
    page, assert, see, siding, type,
    gone: (selector, text) => page.locator(selector, {hasText: text}).first().waitFor({state: 'hidden'}),
    mqsc: (manager, script) => siding(['mqsc', '-e', manager], script),
    press: key => page.keyboard.press(key),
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
    async screenshot(name) {
      assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than the window`);
      if (process.env.SIDING_TEST_SCREENSHOTS) await page.screenshot({path: path.join(process.env.SIDING_TEST_SCREENSHOTS, `${name}.png`)});
    },
  };
}

async function main() {
  process.env.TMPDIR = process.env.HOME = fs.mkdtempSync(path.join(process.env.BROWSER_TMPDIR, 'siding-browser-'));
  const browser = await chromium.launch({executablePath: process.env.CHROMIUM, args: ['--disable-gpu', '--disable-quic']});
  const page = await browser.newPage({viewport: {width: 1280, height: 800}, locale: 'en-GB', reducedMotion: 'reduce'});
  const faults = [];
  page.setDefaultTimeout(patience);
  page.on('pageerror', error => faults.push(error.stack));
  page.on('dialog', dialog => faults.push(`a dialog opened: ${dialog.message()}`) && dialog.dismiss());
  page.on('request', request => request.url().startsWith(`${origin}/`) || faults.push(`it asked for ${request.url()}`));
  page.on('console', line => line.type() === 'error' && !line.text().startsWith('Failed to load resource') && faults.push(line.text()));
  try {
    await page.goto(origin);
    await require(path.resolve(file))(tools(page));
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, faults, '\nThe page says:\n', (await page.locator('body').innerText()).slice(0, 4000));
    process.exitCode = 1;
  } finally {
    await browser.close();
    fs.rmSync(process.env.TMPDIR, {recursive: true, maxRetries: 5});
  }
}

main();
