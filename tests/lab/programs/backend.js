// Answers GET /ROUNDS after hashing that many times. Usage: backend.js PORT
const { pbkdf2Sync } = require("crypto");

require("http")
  .createServer((request, response) => {
    response.end(pbkdf2Sync("secret", "salt", Number(request.url.slice(1)), 32, "sha256"));
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
