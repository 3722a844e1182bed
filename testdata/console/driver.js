// node driver.js PORT FILE opens the console on that port, or at that URL, in the browser at $BROWSER. Each function
// that FILE exports is a story. They run in their order on that one page, and are given the tools of tools.js.
//
// A story fails if the page throws, breaks its Content-Security-Policy, opens a dialog or asks for anything but
// that port of a loopback address. Screenshots go to the folder $SIDING_TEST_SCREENSHOTS, if that is set.

const assert = require('node:assert/strict');
const path = require('node:path');
const {chromium} = require('playwright-core');
const {patience, toolsFor} = require('./tools.js');

const [where, file] = process.argv.slice(2);
const home = new URL(where.includes(':') ? where : `http://127.0.0.1:${where}`);

async function main() {
  const browser = await chromium.connect(process.env.BROWSER);
  const faults = [];
  let story;

  /** Opens the console with no cookie, and with any further options of a browser context. */
  async function visit(options = {}, url = home.href) {
    const context = await browser.newContext({viewport: {width: 1280, height: 800}, locale: 'en-GB', reducedMotion: 'reduce', ignoreHTTPSErrors: true, ...options});
    await context.clock.install();
    const page = await context.newPage();
    page.setDefaultTimeout(patience);
    page.on('pageerror', error => faults.push(error.stack));
    page.on('dialog', dialog => faults.push(`a dialog opened: ${dialog.message()}`) && dialog.dismiss());
    page.on('request', request => new RegExp(`^${home.protocol}//127\\.0\\.0\\.\\d:${home.port}/`).test(request.url()) || faults.push(`it asked for ${request.url()}`));
    page.on('console', line => line.type() === 'error' && !line.text().startsWith('Failed to load resource') && faults.push(line.text()));
    const tools = {...toolsFor(page), visit};
    await page.goto(url);
    return tools;
  }

  try {
    const tools = await visit();
    for (const [name, tell] of Object.entries(require(path.resolve(file)))) {
      story = name;
      await tell(tools);
      assert.deepEqual(faults, []);
      console.log(`ok: ${name}`);
    }
  } catch (error) {
    console.error(`failed: ${story}\n`, error, faults);
    for (const page of browser.contexts().flatMap(context => context.pages())) console.error('A page says:\n', (await page.locator('body').innerText()).slice(0, 4000));
    process.exitCode = 1;
  }
  await browser.close();
  process.exit(); // whatever AMQP connections are open
}

main();
