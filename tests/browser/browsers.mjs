// Opens a page in a real browser and gives what the page posts to /report. CHROMIUM, FIREFOX and WEBKIT name other binaries.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';
import { serve } from '../../scripts/bench/serve.mjs';
import { findProgram } from '../../scripts/build/shell.mjs';
import { temporaryFolder } from '../support/application.mjs';

const TIMEOUT_MS = 240_000;

function browserPath(variable, names) {
  const program = process.env[variable] ?? findProgram(names);
  if (!program) throw new Error(`Install ${names[0]}, or set ${variable} to its path.`);
  return program;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: browserPath('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']),
    args: ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
}

export async function reportInChromium(url) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    const failed = once(page, 'pageerror').then(([error]) => Promise.reject(error));
    const reported = page.waitForRequest((request) => request.url().endsWith('/report'), { timeout: TIMEOUT_MS });
    const [request] = await Promise.all([Promise.race([reported, failed]), page.goto(url)]);
    return request.postDataJSON();
  } finally {
    await browser.close();
  }
}

/** Nothing but the page may use the network: all else goes to a proxy that is our own server, and gets a 404. */
function firefoxPreferences(port) {
  const preferences = {
    'network.proxy.type': 1,
    'network.proxy.http': '127.0.0.1',
    'network.proxy.http_port': port,
    'network.proxy.ssl': '127.0.0.1',
    'network.proxy.ssl_port': port,
    'network.proxy.failover_direct': false,
    'network.proxy.allow_bypass': false,
    'network.captive-portal-service.enabled': false,
    'network.connectivity-service.enabled': false,
    'network.dns.disablePrefetch': true,
    'network.trr.mode': 5,
    'datareporting.policy.dataSubmissionEnabled': false,
  };
  return Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
}

function launchFirefox(url, server) {
  const profile = temporaryFolder();
  fs.writeFileSync(path.join(profile, 'user.js'), firefoxPreferences(server.address().port).join(''));
  return [browserPath('FIREFOX', ['firefox-esr', 'firefox']), ['--headless', '--no-remote', '--profile', profile, url]];
}

/** WebKitGTK is Safari's engine. It needs a display, and offers SharedArrayBuffer only when it is told to. */
function launchWebKit(url, _, headers) {
  const folders = fs.readdirSync('/usr/lib').map((name) => `/usr/lib/${name}/webkit2gtk-4.1`);
  const program = process.env.WEBKIT ?? findProgram(['MiniBrowser'], folders);
  if (!program) throw new Error('Install webkit2gtk-driver and xvfb, or set WEBKIT to the path of MiniBrowser.');
  const env = headers?.['Cross-Origin-Embedder-Policy'] ? { JSC_useSharedArrayBuffer: '1' } : {};
  return ['xvfb-run', ['-a', program, url], env];
}

/** For a browser that nothing drives. */
async function reportInProcess([program, args, env], server) {
  const browser = spawn(program, args, { stdio: 'ignore', detached: true, env: { ...process.env, ...env } });
  const exited = once(browser, 'exit');
  try {
    return await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error('the page did not report')), TIMEOUT_MS).unref();
      exited.then(() => reject(new Error(`${program} ended`)), reject);
      server.prependListener('request', async (request) => {
        if (request.url === '/report') resolve(JSON.parse(Buffer.concat(await request.toArray())));
      });
    });
  } finally {
    if (browser.exitCode === null) process.kill(-browser.pid);
    await exited;
  }
}

/** Serves `folder` with `headers`, and opens `page` in 'Chromium', 'Firefox' or 'WebKit'. */
export async function report(browser, folder, page, headers) {
  const { url, server } = await serve(folder, { headers });
  try {
    const launch = { Firefox: launchFirefox, WebKit: launchWebKit }[browser];
    return await (launch ? reportInProcess(launch(url + page, server, headers), server) : reportInChromium(url + page));
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
