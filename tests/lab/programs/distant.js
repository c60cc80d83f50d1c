// Answers after 10 ms, however many requests are in flight. Usage: distant.js PORT
require("http")
  .createServer((request, response) => setTimeout(() => response.end("ok"), 10))
  .listen(Number(process.argv[2]), "127.0.0.1");
