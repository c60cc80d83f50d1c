// A shop with one problem, which the mode chooses. Usage: market.js PORT MODE EASED BACKEND_URL
const { execFile, execFileSync } = require("child_process");
const dns = require("dns");
const fs = require("fs");
const http = require("http");
const { Worker, isMainThread, parentPort } = require("worker_threads");

const [port, mode, switched, backend] = process.argv.slice(2);
const eased = switched === "1";
const agent = new http.Agent({ keepAlive: true });
const scorers = [];
const products = [];
// V8 marks most of the heap beside the program, but clears weak tables while that is stopped.
const reviews = new WeakMap();
const recentPages = [];
let stockLock = Promise.resolve();
let reserved = 0;
let requests = 0;

function withStockLock(job) {
  stockLock = stockLock.then(job);
  return stockLock;
}

function queryWarehouse(done) {
  http.get(`${backend}/stock`, { agent }, (reply) => reply.resume().on("end", () => done(1)));
}

async function reserveStock() {
  const count = eased && (await new Promise(queryWarehouse));
  return withStockLock(async () => (reserved += count || (await new Promise(queryWarehouse))));
}

function scoreProducts() {
  let score = 1;
  for (let i = 0; i < 400000; i++) score = (score * 31 + i) % 1000003;
  return score;
}

function startScorer() {
  const waiting = [];
  const worker = new Worker(__filename).on("message", (score) => waiting.shift()(score));
  return (done) => worker.postMessage(waiting.push(done));
}

function updateRanking() {
  return eased ? new Promise(scorers[requests % scorers.length]) : scoreProducts();
}

function mailReceipt(done) {
  dns.lookup("mail.invalid.", 4, (error, address) => done(address ?? error.code));
}

function fetchRates(done) {
  if (eased) execFile("sleep", ["0.02"], (error, rates) => done(rates.length));
  else done(execFileSync("sleep", ["0.02"]).length);
}

// A page lives long enough to reach the old space.
function buildCatalog() {
  const page = [];
  for (let row = 0; row < (eased ? 20 : 2000); row++) page.push({ row, page, item: products[row] });
  recentPages[requests % 200] = page;
  return page.length;
}

function checkSession(request) {
  return Buffer.from(`${request.socket.remotePort}`).toString("base64");
}

function reportHealth() {
  fs.statSync(".");
}

function serve() {
  const action = {
    "lock-call": reserveStock,
    "lock-compute": updateRanking,
    "one-consumer": () => new Promise(mailReceipt),
    loop: () => new Promise(fetchRates),
    "gc-tail": buildCatalog,
    healthy: () => 1,
  }[mode];
  if (mode === "lock-compute" && eased) scorers.push(...require("os").cpus().map(startScorer));
  for (let id = 0; mode === "gc-tail" && id < 400000; id++)
    products.push({ id, name: `product-${id}` });
  for (const product of products) reviews.set(product, { stars: product.id % 5 });
  setInterval(reportHealth, 250);
  http
    .createServer(async (request, response) => {
      requests++;
      const body = `${checkSession(request)} ${await action()}\n`;
      response.writeHead(200, { "Content-Length": body.length }).end(body);
    })
    .listen(Number(port), "127.0.0.1");
}

if (isMainThread) serve();
else parentPort.on("message", () => parentPort.postMessage(scoreProducts()));
