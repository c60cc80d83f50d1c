// Answers GET /NAME with whether the name is words between hyphens. Usage: signup.js PORT LINEAR
const pattern = process.argv[3] === "1" ? /^\w+(?:-\w+)*$/ : /^(\w+-?)*$/;

function isValidName(name) {
  return pattern.test(name);
}

require("http")
  .createServer((request, response) => response.end(String(isValidName(request.url.slice(1)))))
  .listen(Number(process.argv[2]), "127.0.0.1");
