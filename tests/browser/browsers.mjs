// Opens a page in a real browser and gives what the page posts to /report. CHROMIUM and FIREFOX name other binaries.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';
import { serve } from '../../scripts/bench/serve.mjs';
import { findProgram } from '../../scripts/build/shell.mjs';
import { temporaryFolder } from '../support/application.mjs';

const TIMEOUT_MS = 120_000;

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

async function reportInFirefox(url, server) {
  const profile = temporaryFolder();
  fs.writeFileSync(path.join(profile, 'user.js'), firefoxPreferences(server.address().port).join(''));
  const program = browserPath('FIREFOX', ['firefox-esr', 'firefox']);
  const firefox = spawn(program, ['--headless', '--no-remote', '--profile', profile, url], { stdio: 'ignore' });
  const exited = once(firefox, 'exit');
  try {
    return await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error('the page did not report')), TIMEOUT_MS).unref();
      exited.then(() => reject(new Error('Firefox ended')));
      server.prependListener('request', async (request) => {
        if (request.url === '/report') resolve(JSON.parse(Buffer.concat(await request.toArray())));
      });
    });
  } finally {
    firefox.kill();
    await exited;
  }
}

/** Serves `folder` with `headers`, and opens `page` in 'Chromium' or 'Firefox'. */
export async function report(browser, folder, page, headers) {
  const { url, server } = await serve(folder, { headers });
  try {
    return await (browser === 'Firefox' ? reportInFirefox(url + page, server) : reportInChromium(url + page));
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
