// Writes a line to the log before each answer. Usage: logging.js PORT LOG
const { openSync, writeSync } = require("fs");

const log = openSync(process.argv[3], "w");

require("http")
  .createServer((request, response) => {
    writeSync(log, `${request.url.padEnd(250, ".")}\n`);
    response.end("ok");
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
