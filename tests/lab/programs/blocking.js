// Runs a 5 ms job for each request, with the loop blocked or free. Usage: blocking.js PORT BLOCKS
const cell = new Int32Array(new SharedArrayBuffer(4));

function waitForReport(response) {
  Atomics.wait(cell, 0, 0, 5);
  response.end("ok");
}

require("http")
  .createServer((request, response) => {
    if (process.argv[3] === "1") waitForReport(response);
    else setTimeout(() => response.end("ok"), 5);
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
