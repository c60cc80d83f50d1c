// Runs curl for each request, with the loop blocked or free. Usage: shelling.js PORT API_PORT BLOCKS
const { exec, execSync } = require("child_process");
const [port, api, blocks] = process.argv.slice(2).map(Number);
const curl = `curl --disable --silent --noproxy '*' http://127.0.0.1:${api}/`;

require("http")
  .createServer((request, response) => {
    if (blocks) response.end(execSync(curl));
    else exec(curl, (error, reply) => response.writeHead(error ? 502 : 200).end(reply));
  })
  .listen(port, "127.0.0.1");
