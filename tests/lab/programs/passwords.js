// Derives a key in libuv's thread pool for each request. Usage: passwords.js PORT
const crypto = require("crypto");

require("http")
  .createServer((request, response) =>
    crypto.pbkdf2("secret", "salt", 10000, 32, "sha256", (error, key) => response.end(key)))
  .listen(Number(process.argv[2]), "127.0.0.1");
