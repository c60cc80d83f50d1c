// Answers after a delay, however many requests are in flight. Usage: distant.js PORT [DELAY_MS]
const delayMs = Number(process.argv[3] ?? 10);

require("http")
  .createServer((request, response) => setTimeout(() => response.end("ok"), delayMs))
  .listen(Number(process.argv[2]), "127.0.0.1");
