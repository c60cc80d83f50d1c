// Four connections each put one job at a time into beanstalkd. Usage: producers.js PORT SECONDS
const assert = require("assert");
const net = require("net");

const [port, seconds] = process.argv.slice(2).map(Number);
const job = "j".repeat(300);
const request = `put 0 0 60 ${job.length}\r\n${job}\r\n`;
let done = 0;

for (let producer = 0; producer < 4; producer++) {
  const queue = net.connect(port, "127.0.0.1", () => queue.write(request));
  queue.on("data", (reply) => {
    assert.match(String(reply), /^INSERTED/);
    done++;
    queue.write(request);
  });
}
setTimeout(() => {
  console.log("Requests/sec:", done / seconds);
  process.exit();
}, 1000 * seconds);
