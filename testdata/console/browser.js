// node browser.js CHROMIUM starts a browser for the stories to share, prints its address, and ends it when its input closes.

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {chromium} = require('playwright-core');

async function main() {
  const folder = process.env.TMPDIR = process.env.HOME = fs.mkdtempSync(path.join(os.tmpdir(), 'siding-browser-'));
  const server = await chromium.launchServer({executablePath: process.argv[2], host: '127.0.0.1', args: ['--disable-gpu', '--disable-quic']});
  console.log(server.wsEndpoint());
  await new Promise(resolve => process.stdin.on('end', resolve).resume());
  await server.close();
  fs.rmSync(folder, {recursive: true, maxRetries: 5});
}

main();
