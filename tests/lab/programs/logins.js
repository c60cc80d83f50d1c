// Answers at once, but for /loop/N and /pool/N, which hash a password N times there.
// Usage: logins.js PORT
const crypto = require("crypto");

const server = require("http").createServer((request, response) => {
  const [, place, rounds] = request.url.split("/");
  const job = ["password", "salt", Number(rounds), 64, "sha512"];
  if (place === "pool") return crypto.pbkdf2(...job, () => response.end("ok"));
  if (place === "loop") crypto.pbkdf2Sync(...job);
  response.end("ok");
});
// A spare connection must outlast the run.
server.keepAliveTimeout = 60000;
server.listen(Number(process.argv[2]), "127.0.0.1");
