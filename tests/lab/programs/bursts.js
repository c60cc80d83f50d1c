// Opens 40 connections at once, waits for every reply, and repeats. Usage: bursts.js PORT SECONDS
const http = require("http");
const [port, seconds] = process.argv.slice(2).map(Number);
let replies = 0;

function fetchOne() {
  return new Promise((done) => {
    const count = () => done(replies++);
    http.get({ host: "127.0.0.1", port, agent: false }, (reply) => reply.resume().on("end", count))
      .on("error", done);
  });
}

function burst() {
  Promise.all(Array.from({ length: 40 }, fetchOne)).then(burst);
}

burst();
setTimeout(() => {
  console.log("Requests/sec:", replies / seconds);
  process.exit();
}, 1000 * seconds);
