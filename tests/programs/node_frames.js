// Stacks of known shapes. Usage: node_frames.js CASE [ARGUMENT]
// It prints "ready", or, as JSON, its own view of the stack on which it waits.
const { execSync } = require("child_process");
const crypto = require("crypto");
const dns = require("dns");
const fs = require("fs");
const util = require("util");
const { Worker, isMainThread } = require("worker_threads");
const zlib = require("zlib");

const cell = new Int32Array(new SharedArrayBuffer(4));
const argument = process.argv[3];
let isTold = false;

function ready() {
  if (!isTold) fs.writeSync(1, "ready\n");
  isTold = true;
}

function tellStack(milliseconds) {
  if (isTold || !milliseconds) return milliseconds;
  isTold = true;
  Error.stackTraceLimit = 1000;
  const describe = (call) => [call.getFunctionName(), call.getFileName(), call.getLineNumber()];
  Error.prepareStackTrace = (error, calls) => calls.slice(1).map(describe);
  fs.writeSync(1, JSON.stringify(new Error().stack) + "\n");
  return milliseconds;
}

function nap(milliseconds) {
  if (milliseconds >= 0) Atomics.wait(cell, 0, 0, tellStack(milliseconds));
}

class Shop {
  größe(milliseconds) {
    [milliseconds].forEach((each) => {
      nap(each);
    });
  }
}

function order(milliseconds) {
  new Shop().größe(milliseconds);
}

function descend(depth, last) {
  return depth ? descend(depth - 1, last) + 1 : last();
}

function scramble(number) {
  return Math.sqrt(number * 31 + 7) % 1001;
}

function checksum(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += scramble(i);
  return sum;
}

function hoard(kept) {
  for (let i = 0; ; i++) kept[i % 200000] = { i, text: [i] };
}

function login() {
  const user = {};
  crypto.pbkdf2("secret", "salt", 1, 32, "sha256", () => user); // pbkdf2
}

async function derive() {
  await util.promisify(crypto.scrypt)("secret", "salt", 32); // scrypt
}

async function load() {
  await fs.promises.readFile(__filename); // fs
}

const cases = {
  // After so many calls, which decides what compiler's code waits.
  naps() {
    const { relay } = require(`${process.cwd()}/node_modules/relay`);
    let calls = 0;
    setInterval(function tick() {
      do relay(order, calls < Number(argument) ? -1 : 2);
      while (++calls <= Number(argument));
    }, 2);
  },
  // Its closures die young, and the collector is busy.
  churn() {
    const kept = [];
    setInterval(function tick() {
      for (let i = 0; i < 30000; i++) kept[i % 100] = () => i;
      (function fresh() {
        nap(1);
      })();
    }, 0);
  },
  deep() {
    descend(Number(argument), () => nap(1e6));
  },
  shell() {
    descend(Number(argument), () => execSync("echo ready; exec sleep 600", { stdio: "inherit" }));
  },
  worker() {
    new Worker(__filename, { argv: ["naps", "0"] });
  },
  spin() {
    const end = Date.now() + 1000 * Number(argument);
    for (let round = 0; Date.now() < end; round++) {
      checksum(1000);
      if (round === 5000) ready();
    }
  },
  collect() {
    ready();
    hoard([]);
  },
  // Four threads wait to open pipes, so that all later jobs stay queued.
  pool() {
    for (let i = 0; i < 4; i++) fs.open(`${argument}${i}`, "r", function onFirstPipe() {});
    fs.open(`${argument}1`, "r", function onLatePipe() {}); // late
    login();
    derive();
    load();
    fs.readFile(__filename, function onRead() {}); // readFile
    zlib.gzip("text", function onZipped() {}); // zlib
    dns.lookup("localhost", function onAddress() {}); // getaddrinfo
    setInterval(ready, 20);
  },
  crowd() {
    const hash = () => crypto.pbkdf2("secret", "salt", 50000, 32, "sha256", hash); // crowd
    for (let i = 0; i < 8; i++) hash();
    ready();
  },
};

cases[isMainThread ? process.argv[2] : "naps"]();
